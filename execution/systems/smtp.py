"""Handing one mail to the server, and what each of its replies means for a retry."""

import re
import smtplib
import ssl
from contextlib import suppress
from email.utils import parseaddr
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage, get_connection
from django.utils.encoding import punycode

from execution.runs.log import printable
from execution.steps.errors import NotSetUpError, RetriableError, StepError, UnknownOutcomeError, UnreachableError

LOGIN_NEEDED = 530
MEND = "Check EMAIL_URL."


def hand_over(mail: EmailMessage) -> dict[str, StepError]:
    """Raises a `StepError`. Where only some addresses are refused, those are returned."""
    backend: Any = get_connection()
    try:
        _open(backend)
        if isinstance(server := getattr(backend, "connection", None), smtplib.SMTP):
            return _transfer(server, mail)
        backend.send_messages([mail])
        return {}
    except ValueError as error:
        raise StepError(f"The mail cannot be written: {error}") from None
    finally:
        with suppress(OSError):
            backend.close()


def _open(backend: Any) -> None:
    """Whatever fails in here has sent nothing, and would fail for every other mail too."""
    server = f"The mail server {settings.EMAIL_HOST}:{settings.EMAIL_PORT}"
    try:
        backend.open()
        if isinstance(connection := getattr(backend, "connection", None), smtplib.SMTP):
            connection.ehlo_or_helo_if_needed()
    except smtplib.SMTPResponseException as error:
        what = "the login" if isinstance(error, smtplib.SMTPAuthenticationError) else "the connection"
        kind = UnreachableError if _may_pass(error.smtp_code) else NotSetUpError
        raise kind(str(_refusal(what, error.smtp_code, error.smtp_error))) from None
    except ssl.SSLCertVerificationError as error:
        raise NotSetUpError(f"{server} has a certificate that is not trusted: {error.verify_message}") from None
    except OSError as error:
        # smtplib raises its base class where it has no way of logging in in common with the server.
        is_lacking = type(error) in (smtplib.SMTPNotSupportedError, smtplib.SMTPException)
        if is_lacking or getattr(error, "reason", "") == "WRONG_VERSION_NUMBER":
            raise NotSetUpError(f"{server} does not offer this kind of TLS or login. {MEND} {error}") from None
        raise UnreachableError(f"{server} cannot be reached: {error.strerror or error}.") from None


def _transfer(server: smtplib.SMTP, mail: EmailMessage) -> dict[str, StepError]:
    """Django's backend would drop the server's word on single addresses."""
    addresses = {_on_the_envelope(name): name for name in mail.to}
    content = re.sub(rb"\r?\n", b"\r\n", mail.message().as_bytes())
    options = ["BODY=8BITMIME"] if server.has_extn("8bitmime") and not content.isascii() else []
    try:
        refused = server.sendmail(_on_the_envelope(mail.from_email), list(addresses), content, options)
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


def _may_pass(code: int) -> bool:
    return 400 <= code < 500


def _refusal(what: str, code: int, reply: bytes | str) -> StepError:
    words = printable(reply.decode(errors="replace") if isinstance(reply, bytes) else reply).split()
    text = f"The mail server refused {what}: {code} {' '.join(words)[:300]}"
    if code == LOGIN_NEEDED:
        return NotSetUpError(f"{text.removesuffix('.')}. {MEND}")
    return RetriableError(text) if _may_pass(code) else StepError(text)
