"""A mail server on loopback. This module is a pytest plugin, and offers the fixture `smtp`."""

import email
import email.policy
import socket

import pytest
from aiosmtpd.controller import Controller


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class MailServer:
    """`messages` are `EmailMessage`s, each with its `envelope`. `refusals` maps an address to the server's reply."""

    def __init__(self):
        self.port = free_port()
        self.url = f"smtp://127.0.0.1:{self.port}"
        self.env = {"EMAIL_URL": self.url}
        self.messages, self.refusals = [], {}
        self.breaks_off = False
        self._controller = None

    def start(self, **options):
        self._controller = Controller(
            self, hostname="127.0.0.1", port=self.port, server_hostname="localhost", **options
        )
        self._controller.start()

    def stop(self):
        if self._controller:
            self._controller.stop()
            self._controller = None

    def to(self, address):
        return [message for message in self.messages if address in message.envelope.rcpt_tos]

    @property
    def subjects(self):
        return [message["Subject"] for message in self.messages]

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address not in self.refusals:
            envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        message = email.message_from_bytes(envelope.content.replace(b"\r\n", b"\n"), policy=email.policy.default)
        message.envelope = envelope
        self.messages.append(message)
        if self.breaks_off:
            server.transport.abort()
        return "250 OK"


def text_of(message):
    return message.get_body().get_content()


def attachments_of(message):
    return {part.get_filename(): part.get_payload(decode=True) for part in message.iter_attachments()}


@pytest.fixture
def smtp(settings):
    """The test's own process sends to it. For an installation: `site.env |= smtp.env`."""
    server = MailServer()
    server.start()
    settings.SENDS_MAIL, settings.EMAIL_BACKEND = True, "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", server.port
    yield server
    server.stop()
