from argparse import ArgumentParser
from typing import Any

from django.contrib.auth.models import User

from calendars.command import PlainCommand
from calendars.documents.faults import Refused
from calendars.rights import Actor
from execution.models import Run
from execution.policy.facts import Facts
from execution.runs import log, sign_offs
from execution.status.serving import Serving


class Command(PlainCommand):
    help = "Approves or rejects the manual step at which a run waits."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("run", type=int, help="the run's number")
        parser.add_argument("--user", type=log.printable, required=True, help="who answers, with that user's rights")
        parser.add_argument("--reject", action="store_true", help="reject it, which fails the step")
        parser.add_argument("--comment", metavar="TEXT", type=log.printable, default="", help="kept with the answer")

    def handle(self, *, run: int, user: str, reject: bool, comment: str, **options: Any) -> None:
        if not (who := User.objects.filter(username=user).first()):
            raise Refused(f"There is no user {user!r}.")
        if not (found := Run.objects.filter(pk=run).first()):
            raise Refused(f"There is no run {run}.")
        if not (sign_off := found.sign_offs.last()):
            behind = f" It waits for that of run {found.waits_on}." if found.waits_on else ""
            raise Refused(f"Run {run} has not come to a manual step.{behind}")
        sign_offs.answer(sign_off, Actor.of(who, "command"), approved=not reject, comment=comment)
        verb = "rejected" if reject else "approved"
        self.stdout.write(log.printable(f"Run {run}: {user} has {verb} “{sign_off}” of {found}, for {found.date}."))
        serving = Serving(Facts())
        if not (serving.has_engine(found.category) or (found.night_id and serving.takers(found))):
            self.stderr.write("No engine is running for it. It goes on with one, or with the next night run.")
