"""A user of a running site, over plain HTTP. Cookies go by the host, so a login outlasts the server that gave it."""

from urllib.parse import urljoin

import requests
from bs4 import BeautifulSoup


class Visitor:
    def __init__(self, token=None):
        self.url = None
        self._session = requests.Session()
        self._session.trust_env = False
        self._session.headers.update({"Connection": "close"} | ({"Authorization": f"Bearer {token}"} if token else {}))

    def at(self, server):
        self.url = server.url
        return self

    def request(self, path, method="GET", status=200, **options):
        response = self._session.request(method, urljoin(self.url, path), timeout=60, **options)
        assert response.status_code == status, f"{path}: {response.status_code}\n{response.text[:2000]}"
        return response

    def json(self, path, **options):
        return self.request(path, **options).json()

    def page(self, path):
        response = self.request(path)
        assert "/admin/login/" not in response.url, f"{path} asks for a login."
        return BeautifulSoup(response.text, "html.parser")

    def text(self, path):
        return text_of(self.page(path))

    def link(self, path, label):
        """Where the first link on a page leads whose text begins so."""
        links = [link["href"] for link in self.page(path).select("a[href]") if text_of(link).startswith(label)]
        assert links, f"{path} has no link {label!r}."
        return urljoin(path, links[0])

    def choice(self, path, label):
        """The value of a form's option or box."""
        page = self.page(path)
        options = [each for each in page.select("option, label:has(input)") if text_of(each).startswith(label)]
        return (options[0].input or options[0])["value"]

    def submit(self, path, fields, action=None):
        """Sends a page's form with these fields and its hidden ones, and gives the page that follows."""
        form = BeautifulSoup(self.request(path).text, "html.parser")
        hidden = {each["name"]: each.get("value", "") for each in form.select("input[type=hidden][name]")}
        answer = BeautifulSoup(self.request(action or path, "POST", data=hidden | fields).text, "html.parser")
        assert not (errors := answer.select(".errorlist, .errornote, .messagelist .error")), errors
        return answer

    def log_in(self, user, password):
        self.submit("/admin/login/", {"username": user, "password": password})
        self.page("/admin/")
        return self


def text_of(element):
    return " ".join(element.get_text(" ").split())
