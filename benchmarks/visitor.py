"""An administrator who asks a real server for pages."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

import requests

from tests.installation import Installation

NEW_SESSION = """
from django.contrib.auth.models import User
from django.test import Client
client = Client()
client.force_login(User.objects.filter(username="admin").first() or User.objects.create_superuser("admin"))
print(client.session.session_key)
"""


class Visitor:
    def __init__(self, site: Installation) -> None:
        self.site, self.url = site, ""
        self.session = requests.Session()
        self.session.trust_env = False
        self.cookies = {"sessionid": site.python(NEW_SESSION)}

    @contextmanager
    def fresh_server(self) -> Iterator[None]:
        """It has shown the login page and nothing else."""
        server = self.site.serve("--no-engine")
        self.url = server.url
        try:
            self.session.get(f"{self.url}/admin/login/").raise_for_status()
            yield
        finally:
            self.session.close()
            server.terminate()
            server.wait()

    def milliseconds_for(self, path: str, containing: str = "") -> float:
        began = time.perf_counter()
        response = self.session.get(f"{self.url}/admin/{path}", cookies=self.cookies, allow_redirects=False)
        seconds = time.perf_counter() - began
        if response.status_code != 200 or containing not in response.text:
            raise RuntimeError(
                f"/admin/{path} is not the page that was expected. Its status is {response.status_code}."
            )
        return 1000 * seconds
