"""The `schedcal` command, which is also `manage.py`."""

import io
import os
import signal
import sys

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import execute_from_command_line

from schedcal import demo, home

CREATE_THE_DATABASE = {"serve", "migrate"}
DJANGOS_THAT_OPEN_IT = {
    *("changepassword", "clearsessions", "createsuperuser", "dbshell", "dumpdata", "flush", "inspectdb", "loaddata"),
    *("qinfo", "qmemory", "qmonitor", "remove_stale_contenttypes", "runserver", "showmigrations", "sqlmigrate"),
}


def main() -> None:
    command, *arguments = sys.argv[1:] or ["help"]
    os.environ["DJANGO_SETTINGS_MODULE"] = "schedcal.settings"
    try:
        _set_up(command, arguments)
    except (ImproperlyConfigured, OSError) as error:
        print(f"schedcal is not set up correctly: {error}", file=sys.stderr)
        sys.exit(2)
    from calendars.rights import Actor, acting_as

    try:
        with acting_as(Actor.local("file" if command == "apply" else "command")):
            execute_from_command_line(["schedcal", command, *arguments])
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


def _set_up(command: str, arguments: list[str]) -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    if command in CREATE_THE_DATABASE and not {"-h", "--help"} & set(arguments):
        if command == "serve" and "--demo" in arguments:
            demo.enter()
        home.create(home.locate())
    django.setup()

    from django.core.management import get_commands

    from calendars.command import require_database_file

    if command in DJANGOS_THAT_OPEN_IT or command.startswith("axes_"):
        require_database_file()
    if command not in {*get_commands(), "help", "version"} and not command.startswith("-"):
        print(f"There is no command {command!r}. `schedcal help` lists them.", file=sys.stderr)
        sys.exit(2)
