"""Tells people how runs ended, and sends what is stored for sending. docs/notifications.md has the rules."""

from execution.engine.chores import CHORES, Chore
from execution.notifications import notices, outbox, telling
from execution.readiness.notices import FOR_OPERATORS
from execution.signals import run_ended

run_ended.connect(telling.run_has_ended)
CHORES.append(Chore(outbox.is_due, outbox.send_due))
FOR_OPERATORS.extend([notices.unsent_messages, notices.no_mail_server])
