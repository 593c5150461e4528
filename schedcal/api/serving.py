"""Gives the form of a problem to refusals that no handler of the API has made: Django's, and the web server's."""

from http import HTTPStatus
from typing import Any

from django.http import HttpRequest, HttpResponse
from waitress.channel import HTTPChannel
from waitress.server import BaseWSGIServer
from waitress.server import create_server as create_waitress
from waitress.task import ErrorTask

from schedcal.api import problems
from schedcal.security import View

PATHS_OF_PROGRAMS = ("/api/", "/EXECUTE_APPLICATION_SCHEDULE")
DETAILS = {
    400: "The request cannot be read, or its Host is not in ALLOWED_HOSTS.",
    404: "There is no such path. /api/docs lists them.",
    413: problems.TOO_LARGE,
    500: "schedcal has failed, and its log says why. The request may have taken effect.",
}


def refusals_as_problems(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        is_for_a_program = request.path_info.startswith(PATHS_OF_PROGRAMS)
        if is_for_a_program and response.status_code >= 400 and not isinstance(response, problems.ProblemResponse):
            response.content = _body(response.status_code, response.get("Allow", ""))
            response["Content-Type"], response["Content-Length"] = "application/json", len(response.content)
        return response

    return middleware


def create_server(application: Any, **options: Any) -> Any:
    """Waitress, which refuses a request that is too large or malformed before Django sees it."""
    listeners: dict[int, Any] = {}
    server = create_waitress(application, map=listeners, **options)
    for listener in listeners.values():
        if isinstance(listener, BaseWSGIServer):
            listener.channel_class = _Channel
    return server


def _body(status: int, allowed_methods: str = "") -> bytes:
    detail = f"This path takes only {allowed_methods}." if allowed_methods else DETAILS.get(status)
    return problems.problem(status, detail or f"{HTTPStatus(status).phrase}.").content


class _Refusal(ErrorTask):
    def execute(self) -> None:
        request: Any = self.request
        if not getattr(request, "path", "").startswith(PATHS_OF_PROGRAMS):
            super().execute()
            return
        body = _body(request.error.code)
        self.status, self.content_length = f"{request.error.code} {request.error.reason}", len(body)
        self.response_headers = [("Content-Type", "application/json")]
        self.set_close_on_finish()
        self.write(body)


class _Channel(HTTPChannel):
    error_task_class = _Refusal
