"""HTTP servers on loopback that remember what they were asked."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(self)
        reply = self.server.replies.get(self.path.partition("?")[0], (200, b"fine"))
        with suppress(OSError):
            reply(self) if callable(reply) else self.reply(*reply)

    do_GET = do_POST = do_PUT = answer

    def reply(self, status, content=b"", location=None, headers=()):
        self.send_response(status)
        if location:
            self.send_header("Location", location)
        for name in headers:
            self.send_header(name, headers[name])
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


class WebServer(ThreadingHTTPServer):
    """`replies` maps a path to a status, a content, a location and headers, or to a function of the handler."""

    def __init__(self, certificate=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if certificate:
            self.socket = certificate.for_server().wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if certificate else 'http'}://127.0.0.1:{self.server_port}"
        self.requests, self.replies = [], {}
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


@pytest.fixture
def web(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with WebServer() as server:
        yield server
