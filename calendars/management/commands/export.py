from typing import Any

from calendars import calendar_file, yamltext
from calendars.command import PlainCommand


class Command(PlainCommand):
    help = "Prints the calendar as a calendar file."

    def handle(self, **_: Any) -> None:
        self.stdout.write(yamltext.dump(calendar_file.export()))
