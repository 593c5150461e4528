"""Mail: who sends it, sending it now, and leaving it for an engine to send."""

import re
import smtplib
from collections.abc import Sequence
from contextlib import suppress
from email.utils import make_msgid, parseaddr
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.core.files.storage import default_storage
from django.core.mail import EmailMessage, get_connection
from django.utils.encoding import punycode

from calendars.models import Company
from execution import secrets, switches
from execution.errors import RetriableError, StepError, UnknownOutcomeError
from execution.models import Run
from execution.models.messages import Message

MOST_ATTACHED_MIB = 18  # Encoded, this stays below the 25 MiB that most mail servers take.
MOST_SUBJECT = 300
NOT_SET_UP = "No mail server is set up. Give the engine EMAIL_URL, such as smtp://mail.example.org:25."
TEST_SYSTEM = "It was not sent, because this is a test system."

Attachment = tuple[str, bytes]


class UnreachableError(RetriableError):
    """The server took no message, and would take no other just now."""


class NotSetUpError(UnreachableError):
    """A stored message can wait for a mail server to be set up. A step cannot."""


def sender_for(user: str | None, company: str | None) -> str:
    """The executing user's address, else the company's automated sender, else the site's default."""
    own = user and User.objects.filter(username=user).values_list("email", flat=True).first()
    return str(
        own
        or (company and Company.objects.filter(code=company).values_list("sender", flat=True).first())
        or settings.DEFAULT_FROM_EMAIL
    )


def send_later(
    run_id: int | None, to: str | Sequence[str], subject: str, body: str, attachments: Sequence[str] = ()
) -> Message:
    """Store a mail for an engine to send. `attachments` are names in the default storage, read when it is sent.

    One that would make the mail too large is left out, and the body says so.
    """
    kept, room = [], MOST_ATTACHED_MIB * 2**20
    for name in attachments:
        if (size := default_storage.size(name)) <= room:
            kept.append(name)
            room -= size
        else:
            body += f"\n\n{name.rpartition('/')[2]} is not attached: a mail holds up to {MOST_ATTACHED_MIB} MiB."
    run = Run.objects.only("user_name", "company").filter(pk=run_id).first() if run_id else None
    return store(run, [to] if isinstance(to, str) else to, subject, body, attachments=kept)


def store(run: Run | None, to: Sequence[str], subject: str, body: str, **values: Any) -> Message:
    if switches.is_test_system():
        values |= {"state": Message.State.WITHHELD, "error": TEST_SYSTEM, "next_try": None}
    return Message.objects.create(
        run_id=run.pk if run else None,
        sender=sender_for(run.user_name, run.company) if run else settings.DEFAULT_FROM_EMAIL,
        to="\n".join(map(one_line, to)),
        subject=one_line(secrets.mask(subject))[:MOST_SUBJECT],
        body=secrets.mask(body),
        **values,
    )


def one_line(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", text).split())


def send(
    sender: str, to: Sequence[str], subject: str, body: str, attachments: Sequence[Attachment] = ()
) -> dict[str, StepError]:
    """Hand a mail to the server, or raise a `StepError`. Where only some addresses are refused, those are returned."""
    if not settings.SENDS_MAIL:
        raise NotSetUpError(NOT_SET_UP)
    if not to:
        raise StepError("The mail has no address to go to.")
    # With a domain of its own, the id costs no look-up of this host's name.
    headers = {"Auto-Submitted": "auto-generated", "Message-ID": make_msgid(domain="schedcal.invalid")}
    mail = EmailMessage(one_line(subject), body, sender, list(to), headers=headers)
    for name, content in attachments:
        # As text, a file would have its line ends changed and be declared UTF-8, whatever it is.
        mail.attach(one_line(name), content, None if name.endswith((".pdf", ".xlsx")) else "application/octet-stream")
    connection = _connect()
    try:
        if isinstance(server := getattr(connection, "connection", None), smtplib.SMTP):
            return _transfer(server, mail)
        connection.send_messages([mail])
        return {}
    except ValueError as error:
        raise StepError(f"The mail cannot be written: {error}") from None
    finally:
        with suppress(OSError):
            connection.close()


def _connect() -> Any:
    connection = get_connection()
    try:
        connection.open()
    except smtplib.SMTPResponseException as error:
        raise _refusal("the login", error.smtp_code, error.smtp_error) from None
    except OSError as error:
        place = f"{settings.EMAIL_HOST}:{settings.EMAIL_PORT}"
        raise UnreachableError(f"The mail server {place} cannot be reached: {error.strerror or error}.") from None
    return connection


def _transfer(server: smtplib.SMTP, mail: EmailMessage) -> dict[str, StepError]:
    """Django's backend would drop the server's word on single addresses."""
    addresses = {_on_the_envelope(name): name for name in mail.to}
    content = re.sub(rb"\r?\n", b"\r\n", mail.message().as_bytes())
    try:
        refused = server.sendmail(_on_the_envelope(mail.from_email), list(addresses), content)
    except smtplib.SMTPRecipientsRefused as error:
        address, reply = min(error.recipients.items(), key=lambda item: item[1][0])
        raise _refusal(address, *reply) from None
    except smtplib.SMTPResponseException as error:
        raise _refusal(f"the mail from {mail.from_email}", error.smtp_code, error.smtp_error) from None
    except OSError:
        raise UnknownOutcomeError("The mail server broke off. Nobody knows whether it took the mail.") from None
    return {addresses[address]: _refusal(address, *reply) for address, reply in refused.items()}


def _on_the_envelope(name: str) -> str:
    person, _, domain = parseaddr(name)[1].rpartition("@")
    return f"{person}@{punycode(domain)}"


def _refusal(what: str, code: int, reply: bytes | str) -> StepError:
    text = one_line(reply.decode(errors="replace") if isinstance(reply, bytes) else reply)[:300]
    return (RetriableError if 400 <= code < 500 else StepError)(f"The mail server refused {what}: {code} {text}")
