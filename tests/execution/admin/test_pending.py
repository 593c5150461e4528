from django.contrib.auth.models import User

from tests.desk import entry


def test_the_user_filter_lists_only_users_with_something_due(desk, admin_client):
    for name in ("sales1", "sales2", "sales3"):
        User.objects.create(username=name)
    groups = [
        {"user": "sales1", "steps": [{}]},
        {"user": "sales2", "schedules": [{"monthly": {"day": 20}}], "steps": [{}]},
    ]
    lists = {"code": "lists", "report": "r", "schedules": [{"daily": {}}], "groups": groups}
    desk.apply(lists, entry("system", {"daily": {}}), reports=[{"code": "r", "source": "erp", "sql": "select 1"}])

    def page(query=""):
        context = admin_client.get(f"/admin/pending/{query}").context
        return [name for name, _ in context["form"].fields["user"].widget.choices], context["total"]

    assert page() == (["", "sales1"], 2)
    assert page("?date=2027-01-20&user=sales2") == (["", "sales1", "sales2"], 1)
    assert page("?date=9999-12-31") == page("?date=soon") == ([""], 0)
