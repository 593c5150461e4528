"""Each right alone leads from the home page to its own page, and nothing on the way leads to "Not allowed"."""

from urllib.parse import urljoin, urlsplit

import pytest
from bs4 import BeautifulSoup
from django.contrib.auth.models import Group as Role
from django.urls import resolve

from calendars import rights
from calendars.models import Entry, Grant
from calendars.rights import Actor
from execution.admin.access import choices
from execution.models import State
from execution.runs import nights
from tests.installation import nightly
from tests.programs import browser_of, user_with
from tests.schedcal.test_who_may import World, undone

# By right, the name of a URL that it must lead to. A right to change leads to the page for adding, or to a POST.
LEADS_TO = {
    rights.READ_LOG: "execution_run_change",
    rights.START: "POST start_entry",
    rights.STOP: "POST stop_run",
    rights.SKIP: "POST skip",
    rights.HOLD: "POST hold",
    rights.MARK_DONE: "POST done",
    rights.START_NIGHT: "POST start_night",
    rights.CREATE_TASK: "tasks",
    rights.DEFINE_REPORT: "POST calendars_report_add",
    rights.SWITCH: "POST switches",
    rights.MANAGE_TOKENS: "POST issue_token",
    "execution.view_switches": "switches",
    "execution.send_message": "POST execution_message_changelist",
    "calendars.view_entry": "entry_print",
    "calendars.delete_entry": "calendars_entry_delete",
    "calendars.change_report": "calendars_report_delete",
    "calendars.change_site": "POST calendars_site_change",
    **{
        f"{app}.view_{model}": f"{app}_{model}_change"
        for app, models in {
            "execution": ("night", "engine", "message", "token", "auditrecord"),
            "calendars": ("report", "category", "company", "lock", "workingcalendar", "site"),
            "auth": ("user", "group"),
        }.items()
        for model in models
    },
    **{
        name.replace("_", ".change_"): f"POST {name}_add"
        for name in (
            *("calendars_entry", "calendars_category", "calendars_company", "calendars_workingcalendar"),
            *("calendars_lock", "auth_user", "auth_group"),
        )
    },
    # These only widen the right to change entries, and have no page of their own.
    rights.ARRANGE: "index",
    rights.WRITE_CODE: "index",
}
ACTING = [rights.START, rights.STOP, rights.START_NIGHT, "execution.view_night", "execution.view_engine"]
MIXED = {
    "acting": ACTING,
    "acting on entries": [*ACTING, "calendars.change_entry"],
    "acting on the log": [*ACTING[:3], rights.READ_LOG, "execution.view_message"],
}
# Every user has these, so they are walked once.
EVERYONES = {"password_change", "second_factor", "plan", "plan_links", "POST logout"}


@pytest.fixture
def world(desk):
    desk.go_to("2027-01-04 12:00")
    desk.apply(nightly("failing"), nightly("blocked", needs=["failing"]))
    desk.outcomes["failing"] = State.FAILED
    desk.night()
    desk.go_to("2027-01-05 07:00")
    nights.request_night("", None, Actor.local())
    return World()


def requests_on(page, url):
    """The method, address and fields of each link and button. The banners have a test of their own."""
    for link in page.select("a[href]:not(.notice a)"):
        yield "GET", urljoin(url, link["href"]), {}
    for form in page.select("form[method=post]"):
        sent = form.select("input[name]:is([type=hidden], .action-select)")
        fields = {each["name"]: each.get("value", "") for each in sent}
        for button in form.select("button:not([type=button], [form]), input[type=submit]"):
            pressed = {button["name"]: button.get("value", "")} if button.get("name") else {}
            yield "POST", urljoin(url, button.get("formaction") or form.get("action", "")), fields | pressed


def walk(client, skipping):
    """The kinds of page that were reached, and the links and buttons that were refused."""
    waiting, seen, reached, refused = [("the login", "GET", "/admin/", {})], set(), set(), {}
    for origin, method, url, fields in waiting:
        if not (path := urlsplit(url).path).startswith("/admin/"):
            continue
        kind = f"{method} {resolve(path).url_name}".removeprefix("GET ")
        key = (kind, fields.get("action"), "like" in url)
        if kind in refused:
            refused[kind].add(origin)
        if key in seen or kind in skipping:
            continue
        seen.add(key)
        with undone():
            response = client.post(url, fields, follow=True) if method == "POST" else client.get(url, follow=True)
        if response.status_code == 403:
            refused.setdefault(kind, set()).add(origin)
            continue
        reached |= {kind, response.resolver_match.url_name}
        if response["Content-Type"].startswith("text/html") and (method == "GET" or "_answered" in response.text):
            page = BeautifulSoup(response.text, "html.parser")
            waiting += [(kind, *each) for each in requests_on(page, response.request["PATH_INFO"])]
    return reached, [f"{kind}, from {sorted(origins)}" for kind, origins in refused.items()]


def test_each_right_alone_has_a_way_to_its_page_and_none_to_a_refusal(world):
    offered, found = choices.offered(), {}
    assert set(offered) == set(LEADS_TO)
    single = [f"one entry's {each}" for each in rights.FOR_SINGLE_ENTRIES]
    for number, name in enumerate([*offered, *single, *MIXED, "operator", "report user"]):
        role, _ = Role.objects.get_or_create(name=name)
        right = name.removeprefix("one entry's ")
        if name in single:
            for entry in Entry.objects.filter(code__in=["stock", "failing"]):
                Grant.objects.create(role=role, entry=entry, **{right.split(".")[1]: True})
        elif name in offered:
            role.permissions.set(offered[name].permissions.values())
        elif name in MIXED:
            role.permissions.set(rights.all_permissions()[each] for each in MIXED[name])
        is_whole = name in ("report user", rights.READ_LOG, "calendars.view_entry")
        reached, found[name] = walk(
            browser_of(user_with(f"user{number}", name)), {"POST logout"} if is_whole else EVERYONES
        )
        if (wanted := LEADS_TO.get(right, "index")) not in reached:
            found[name].append(f"no way to {wanted}")
    assert not (faults := [f"{name}: {fault}" for name, its in found.items() for fault in its]), "\n".join(faults)


def test_an_empty_list_tells_whoever_may_not_add_why_there_is_no_button(db):
    operator, author = (browser_of(user_with(name.split()[-1], name)) for name in ("operator", "report author"))
    for url in ("/admin/calendars/report/", "/admin/calendars/company/"):
        assert "your roles may not add any" in operator.get(url).text
    assert all(text in author.get("/admin/calendars/report/").text for text in ("Add one", "Add report"))
