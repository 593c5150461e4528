"""Django's permissions as the rights that the page of a role offers."""

from dataclasses import dataclass

from django.contrib.auth.models import Permission

from calendars import rights

SECTIONS = {
    "running": "Runs",
    "planning": "Calendar",
    "administering": "Administration",
    "others": "Others",
}

# A right's key, its section, its words, and the permissions that it stands for besides the one that is its key.
KNOWN: dict[str, tuple[str, str, tuple[str, ...]]] = {
    rights.READ_LOG: ("running", "Read the log, with all output", ()),
    rights.START: ("running", "Start entries", ()),
    rights.STOP: ("running", "Stop and cancel runs", ()),
    "execution.view_night": ("running", "See night runs", ()),
    rights.START_NIGHT: ("running", "Start a night run", ()),
    "execution.view_engine": ("running", "See engines", ()),
    rights.CREATE_TASK: ("running", "Create tasks, and look after their own", ()),
    "execution.view_message": ("running", "See messages", ()),
    "execution.send_message": ("running", "Send messages again, or withhold them", ()),
    "calendars.view_entry": ("planning", "See entries, what is pending, and the time plan", ()),
    "calendars.change_entry": ("planning", "Add and change entries", ("calendars.add_entry",)),
    "calendars.delete_entry": ("planning", "Delete entries", ()),
    rights.ARRANGE: ("planning", "Set category, sequence and leading", ()),
    rights.WRITE_CODE: ("planning", "Write code, commands, SQL, URLs and paths: all that the engine's account can", ()),
    **{
        f"calendars.{verb}_{model}": ("planning", f"{words} {plural}", others)
        for model, plural in {
            "report": "reports",
            "category": "categories",
            "company": "companies",
            "workingcalendar": "working calendars",
        }.items()
        for verb, words, others in [
            ("view", "See", ()),
            ("change", "Add, change and delete", (f"calendars.add_{model}", f"calendars.delete_{model}")),
        ]
    },
    "calendars.view_site": ("administering", "See the site settings", ()),
    "calendars.change_site": ("administering", "Change the site settings", ()),
    "execution.view_switches": ("administering", "See the switches", ()),
    rights.SWITCH: ("administering", "Switch integrations, and declare production or a test system", ()),
    "auth.view_user": ("administering", "See users", ()),
    "auth.change_user": ("administering", "Add and change users", ("auth.add_user", "auth.delete_user")),
    "auth.view_group": ("administering", "See roles", ("calendars.view_grant",)),
    "auth.change_group": (
        "administering",
        "Add, change and delete roles",
        ("auth.add_group", "auth.delete_group", *(f"calendars.{verb}_grant" for verb in ("add", "change", "delete"))),
    ),
    "execution.view_token": ("administering", "See tokens", ()),
    rights.MANAGE_TOKENS: ("administering", "Issue and revoke tokens", ()),
    "execution.view_auditrecord": ("administering", "Read the audit trail", ()),
}


@dataclass(frozen=True)
class Right:
    section: str
    label: str
    permissions: dict[str, Permission]


def offered() -> dict[str, Right]:
    """Every permission is in exactly one. One that has no words here has Django's."""
    left = rights.all_permissions()
    known = {
        key: Right(section, label, {name: left.pop(name) for name in (key, *others) if name in left})
        for key, (section, label, others) in KNOWN.items()
        if key in left
    }
    return known | {
        name: Right("others", row.name.removeprefix("Can ").capitalize(), {name: row}) for name, row in left.items()
    }
