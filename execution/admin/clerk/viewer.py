from django.contrib.auth.models import User
from django.http import HttpRequest


def user_of(request: HttpRequest) -> User:
    """The admin site lets nobody else as far as a view."""
    assert isinstance(request.user, User)
    return request.user
