"""Reads a crontab as cron does, and turns its jobs into entries."""

import hashlib
import json
import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.core.validators import validate_email

from calendars import rules

MOST_BYTES = 2**20
MOST_JOBS = 5000
LONGEST_LINE = 8000
MOST_SETTING_CHARACTERS = 16_000
# Cron has no timeout, no retries and no catching up, and starts a job even while its last run goes on.
LIKE_CRON = {"timeout": "366d", "retries": 0, "on_missed": "skip", "on_overlap": "queue"}
WITHOUT_EFFECT = ("MAILFROM", "RANDOM_DELAY", "CONTENT_TYPE", "CONTENT_TRANSFER_ENCODING")
ANY_SITE = rules.Setting(ZoneInfo("UTC"))

SETTING = re.compile(r"""(["']?)([^\s="']+)\1[ \t]*=[ \t]*(.*)""")
JOB = re.compile(r"(@\S*|\S+(?:\s+\S+){0,4})\s*(.*)")
USER = re.compile(r"(\w[\w.@-]*\$?)(?:\s+(.*))?")
PRELUDES = {"cd", "test", "[", "[[", "sleep", "command", "export", "source", ".", "umask", "set"}
WRAPPERS = re.compile(r"nice|ionice|nohup|flock|timeout|env|exec|sudo|chronic|(ba|da|z)?sh|perl|php[\d.]*|python[\d.]*")


class BadLine(ValueError):
    pass


class Remark(NamedTuple):
    line: int
    text: str


@dataclass(frozen=True)
class Job:
    line: int
    schedule: dict[str, Any]
    user: str | None
    command: str
    stdin: str | None
    env: dict[str, str]


@dataclass
class Crontab:
    """`errors` are the lines that were not taken. `warnings` are those that were, but deserve a look."""

    system: bool
    jobs: list[Job] = field(default_factory=list)
    errors: list[Remark] = field(default_factory=list)
    warnings: list[Remark] = field(default_factory=list)
    _env: dict[str, str] = field(default_factory=dict)

    def take(self, number: int, line: str) -> None:
        if re.search("[\udc80-\udcff]", line):
            raise BadLine("This is not UTF-8 text. Save the file as UTF-8.")
        if len(line) > LONGEST_LINE:
            raise BadLine(f"This line is longer than the limit of {LONGEST_LINE:,} characters.")
        if line[0] not in "0123456789*@" and (setting := SETTING.fullmatch(line)):
            self._set(number, setting[2], _unquoted(setting[3].rstrip(" \t")))
        elif line[0] in "0123456789*@" and (job := JOB.fullmatch(line)):
            self._add(number, job[1], job[2])
        else:
            raise BadLine("This is neither a setting (NAME=value) nor a job (five time fields and a command).")

    def _set(self, number: int, name: str, value: str) -> None:
        env = self._env | {name: value}
        if sum(map(len, [*env, *env.values()])) > MOST_SETTING_CHARACTERS:
            raise BadLine(f"The settings in force can hold at most {MOST_SETTING_CHARACTERS:,} characters.")
        self._env = env
        if name == "CRON_TZ":
            rules.clean({"daily": {}, "timezone": value}, ANY_SITE)
        self.warnings += [Remark(number, text) for text in _doubts_about_setting(name, value)]

    def _add(self, number: int, when: str, rest: str) -> None:
        schedule = rules.clean({"cron": when, "timezone": self._env.get("CRON_TZ")}, ANY_SITE)
        user = None
        if self.system and rest:
            if not (match := USER.fullmatch(rest)):
                raise BadLine("A user name must follow the time fields. If this table has none, leave out --system.")
            user, rest = match[1], match[2] or ""
        command, stdin = split_at_percent(rest)
        if not command.strip():
            raise BadLine("This job has no command.")
        if command.startswith(("*", "?")):
            raise BadLine("This job has more than five time fields.")
        self.jobs.append(Job(number, schedule, user, command, stdin, self._env))
        self.warnings += [Remark(number, text) for text in _doubts_about_job(self.jobs[-1], rest)]


def read(content: bytes, *, system: bool = False) -> Crontab:
    """Read a user's table, or with `system` one that has a user field. Raises ValueError past a limit."""
    if len(content) > MOST_BYTES:
        raise ValueError(f"It is larger than the limit of {MOST_BYTES // 2**20} MiB.")
    if b"\0" in content:
        raise ValueError("It is not UTF-8 text. Save it as UTF-8.")
    table = Crontab(system)
    for number, typed in enumerate(re.split(r"\r\n|[\r\n]", content.decode("utf-8-sig", "surrogateescape")), 1):
        line = typed.lstrip()
        if not line or line.startswith("#"):
            continue
        try:
            table.take(number, line)
        except (BadLine, rules.RuleError) as error:
            table.errors.append(Remark(number, str(error)))
        if len(table.jobs) + len(table.errors) > MOST_JOBS:
            raise ValueError(f"It has more than the limit of {MOST_JOBS:,} jobs.")
    return table


def _unquoted(value: str) -> str:
    if not value.startswith(("'", '"')):
        return value
    if len(value) < 2 or value[-1] != value[0]:
        raise BadLine("A value that starts with a quote must end with it. Cron allows no comment after a setting.")
    return value[1:-1]


def split_at_percent(text: str) -> tuple[str, str | None]:
    """Cron ends a command at its first bare %. The rest is its input, in which each further % is a line break."""
    end = next((match.start() for match in re.finditer(r"\\.|%", text) if match[0] == "%"), len(text))
    # Debian's cron also reads two backslashes as one, in the command but not in the input.
    command = re.sub(r"\\([\\%])", r"\1", text[:end])
    stdin = re.sub(r"\\%|%", lambda match: "\n" if match[0] == "%" else "%", text[end + 1 :])
    return command, stdin.removesuffix("\n") + "\n" if stdin else None


def _doubts_about_setting(name: str, value: str) -> list[str]:
    doubts = []
    if name in WITHOUT_EFFECT:
        doubts.append(f"{name} is passed to the commands, and has no other effect here.")
    if name.endswith("PATH") and re.search("[$~]", value):
        doubts.append(f"Cron does not expand $ or ~ in a setting, so {name} holds them as typed, here too.")
    if re.search(r"\s#", value):
        doubts.append(f"Cron takes what follows # as part of the value of {name}, and so it is here.")
    if name == "MAILTO" and (local := _recipients(value)[1]):
        doubts.append(_no_address(local))
    return doubts


def _doubts_about_job(job: Job, typed: str) -> list[str]:
    doubts = []
    outside_quotes = re.sub(r"""\\.|'[^']*'|"(?:\\.|[^"\\])*"|`[^`]*`""", "", job.command)
    is_cut = re.search("""['"`]""", outside_quotes) or outside_quotes.count("(") > outside_quotes.count(")")
    if job.stdin and (is_cut or re.search(r"\+\S*$|://\S+$|\$\{[^}]*$", job.command)):
        doubts.append(
            "Cron cuts this command at its first bare % and feeds it the rest as input, and so it is here. "
            r"If a percent sign was meant, write \%."
        )
    if "\\\\" in typed and not typed.startswith(job.command):
        doubts.append(r"Debian's cron reads \\ in a command as \, and so it is here. Other crons keep both.")
    if job.user is None and re.match(r"(root|www-data|nobody|postgres)[ \t]+[^-\s]", job.command):
        doubts.append("The command starts with what looks like a user name. If this is a system table, give --system.")
    return doubts


def entries(table: Crontab, account: str) -> list[dict[str, Any]]:
    """The jobs as entries of a calendar file. `account` is the operating-system user that will run them."""
    seen: Counter[str] = Counter()
    result = []
    for job in table.jobs:
        code = _code(job)
        seen[code] += 1
        result.append({"code": code if seen[code] == 1 else f"{code}-{seen[code]}", **_entry(job, account)})
    return result


def _entry(job: Job, account: str) -> dict[str, Any]:
    # Everybody who sees the plan sees the name, and a command line may hold a password.
    entry: dict[str, Any] = {"name": f"{_program(job.command)} ({job.schedule.get('cron', '@reboot')[:100]})"}
    notes = []
    if job.user not in (None, account):
        entry["enabled"] = False
        notes.append(
            f"Cron ran this as the user {job.user}, but an engine runs commands as its own account. "
            "Make sure that it may and can run this one, then enable the entry."
        )
    entry |= LIKE_CRON
    if "MAILTO" in job.env:
        addresses, local = _recipients(job.env["MAILTO"])
        notify: list[dict[str, Any]] = [{"when": "output", "to": addresses}] if addresses else []
        if local:
            notify.append({"when": "output"})
            notes.append(_no_address(local))
        entry["notify"] = notify or [{"when": "never"}]
    given = {"run": job.command, "env": job.env, "stdin": job.stdin, "cwd": job.env.get("HOME") or "~"}
    step = {"action": "command", "with": {key: value for key, value in given.items() if value}}
    return entry | {"schedules": [job.schedule], "steps": [step]} | ({"notes": notes} if notes else {})


def _recipients(mailto: str) -> tuple[list[str], list[str]]:
    """The mail addresses, and the other names."""
    names = list(dict.fromkeys(re.findall(r"[^\s,;<>]+", re.sub(r"\s#.*", "", mailto))))
    addresses = [name for name in names if _is_address(name)]
    return addresses, [name for name in names if name not in addresses]


def _is_address(name: str) -> bool:
    try:
        validate_email(name)
    except ValidationError:
        return False
    return True


def _no_address(names: list[str]) -> str:
    return (
        f"MAILTO names {', '.join(names)[:200]}, which is no mail address. That mail goes to the site's alert address."
    )


def _code(job: Job) -> str:
    """The same for the same job, wherever it stands and whatever else the table holds."""
    whole = json.dumps([job.schedule, job.user, job.command.rstrip(), job.stdin, job.env], sort_keys=True)
    return f"cron-{_program(job.command)}-{hashlib.sha256(whole.encode()).hexdigest()[:8]}"


def _program(command: str) -> str:
    """A readable guess at the program that does the job's work."""
    for part in re.split(r"&&|\|\||;", command):
        words = [word for word in re.findall(r"[^\s{}()]+", re.split("[<>|]", part)[0]) if "=" not in word]
        if not words or words[0] in PRELUDES:
            continue
        names = [word.strip("'\"").rpartition("/")[2] for word in words]
        if WRAPPERS.fullmatch(names[0]):
            names = [name for name in names if not WRAPPERS.fullmatch(name) and not re.match(r"[-\d]|.*\.lock$", name)]
        if names and (name := re.sub(r"[^A-Za-z0-9_.]+", "-", names[0])[:40].strip("-.")):
            return name
    return "job"
