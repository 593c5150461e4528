"""What every page warns of: work is due and nothing will run it, or something holds it back."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.db.models import F, Q
from django.urls import reverse

from calendars.models import Grant
from calendars.phrases import first_few, spelled, spelled_in
from calendars.rights import FOR_SINGLE_ENTRIES, READ_LOG, START_NIGHT, SWITCH, Actor
from execution import clock
from execution.access import switches
from execution.models import Cursor, Engine, Night, Pause, Run
from execution.models.causes import Code
from execution.models.cursor import WATCHES
from execution.models.messages import Message
from execution.policy.facts import Facts
from execution.policy.timing import Timing
from execution.runs.pauses import described
from execution.status.first_steps import SET_UP
from execution.status.preflight import holidays
from execution.status.serving import NightState, Serving

OVERDUE_AFTER = timedelta(seconds=2)
PAUSE_ANNOUNCED = timedelta(days=7)
VIEW_ENTRY = "calendars.view_entry"
MEND_ENTRY = (VIEW_ENTRY, "calendars.change_entry")
Links = tuple[tuple[str, str], ...]
# None stands for all.
Categories = set[str] | None


@dataclass(frozen=True)
class Notice:
    """Several are folded into one line of their titles."""

    title: str
    text: str
    links: Links = ()


def notices(actor: Actor | None) -> list[Notice]:
    """With no actor, for the login page."""
    for_all = list(_switched_off(actor))
    # While a copy waits, the other notices would only advise starting what cannot run.
    if actor is None or switches.hold() or (categories := _categories_of(actor)) == set():
        return for_all
    serving, unended = Serving(Facts()), list(Night.objects.filter(ended=None).order_by("-date"))
    found = [*for_all, *_pauses(actor, categories, serving.timing), *_no_engine(actor, categories, serving, unended)]
    if actor.may(VIEW_ENTRY) or actor.may(READ_LOG):
        found += [
            *_no_night_run(actor, serving, unended),
            *(each for source in FOR_OPERATORS for each in source(actor, serving.timing)),
        ]
    return found


def _categories_of(actor: Actor) -> Categories:
    """Those in which the actor has to do with an entry."""
    if any(map(actor.may, (VIEW_ENTRY, START_NIGHT, SWITCH, *FOR_SINGLE_ENTRIES))):
        return None
    grants = Grant.objects.filter(role__user=actor.user)
    return {code or "" for code in grants.values_list("entry__category__code", flat=True)}


def _link(actor: Actor | None, label: str, url: str, *rights: str) -> Links:
    """Nothing for someone who may not open that page."""
    return ((label, url),) if actor and all(map(actor.may, rights)) else ()


def _named(categories: set[str]) -> str:
    if categories <= {""}:
        return ""
    names = [f"category {code}" if code else "no category" for code in sorted(categories)]
    return f" ({first_few(names, 5)})"


def _switched_off(actor: Actor | None) -> Iterator[Notice]:
    links = _link(actor, "Switches", reverse("admin:switches"), SWITCH)
    if switches.hold():
        yield Notice("Nothing runs", f"{switches.WHY_HELD}.", links)
    elif text := switches.status():
        yield Notice("This is a test system" if switches.is_test_system() else "Integrations are off", text, links)


def _pauses(actor: Actor, categories: Categories, timing: Timing) -> Iterator[Notice]:
    now = clock.now()
    rows = Pause.objects.not_over().filter(Q(is_planned=False) | Q(since__lte=now + PAUSE_ANNOUNCED))
    rows = rows.order_by("category", F("until").desc(nulls_first=True))
    known = list(rows if categories is None else rows.filter(category__in=["", *categories]))
    if in_force := [pause for pause in known if pause.has_begun(now)]:
        yield _paused(actor, in_force, timing)
    for pause in sorted((pause for pause in known if pause not in in_force), key=lambda pause: pause.since)[:3]:
        yield Notice(
            f"A pause is planned for {spelled(timing.today(pause.since))}",
            described(pause),
            _link(actor, "Switches", reverse("admin:switches"), SWITCH),
        )


def _paused(actor: Actor, pauses: list[Pause], timing: Timing) -> Notice:
    """Of each category's pauses, the one that lasts longest comes first."""
    first, codes = pauses[0], list(dict.fromkeys(pause.category for pause in pauses))
    are_several = bool(first.category and codes[1:])
    told = pauses if are_several else [first]
    title = f"The categories {first_few(codes, 5)} are paused" if are_several else str(first)
    by = first_few(sorted({pause.by for pause in told}), 3)
    reasons = first_few(list(dict.fromkeys(pause.reason.rstrip(".") for pause in told if pause.reason)), 3)
    links = _link(actor, "Resume…", reverse("admin:switches"), SWITCH)
    whose = " of these" if are_several else " of it" if first.category else ""
    resumed = "it is resumed" if links else "an administrator resumes it"
    ends = {pause.category: spelled_in(timing.zone, pause.until) if pause.until else resumed for pause in told[::-1]}
    each_end = [f"{ends[code]} for {code}" for code in sorted(ends)]
    until = first_few(each_end, 5) if len(set(ends.values())) > 1 else ends[first.category]
    why = f": {reasons}" if reasons else ""
    return Notice(title, f"{title}, by {by}{why}. No new run{whose} starts until {until}.", links)


def _no_engine(actor: Actor, categories: Categories, serving: Serving, unended: list[Night]) -> Iterator[Notice]:
    if serving.has_engine(""):
        return
    overdue = serving.now - OVERDUE_AFTER
    single_starts = [engine for engine in serving.alive if engine.kind == Engine.Kind.START]
    takes_an_engine = Q(ready=True) | Q(cause_code=Code.WAITS_FOR_FILE)
    runs = Run.objects.open().filter(Q(wake=None) | Q(wake__lte=overdue), takes_an_engine, night=None)
    due = {
        *Cursor.objects.filter(Q(next_at__lte=overdue) | WATCHES).values_list("category", flat=True).distinct(),
        *runs.exclude(engine__in=single_starts).values_list("category", flat=True).distinct(),
        *(night.category for night in unended if night.for_engines and not serving.waits_for_people(night)),
    }
    if left := (due if categories is None else due & categories) - serving.served:
        text = f"Work is due{_named(left)}, and no engine is running to take it. One has to be started on the server."
        links = _link(actor, "What is pending", reverse("admin:pending"), VIEW_ENTRY)
        yield Notice("No engine is running", text, links)


def _no_night_run(actor: Actor, serving: Serving, unended: list[Night]) -> Iterator[Notice]:
    # An engine goes on by itself with a night that was left to the engines.
    by_command = (night for night in unended if not night.for_engines)
    interrupted = [night for night in by_command if serving.state_of(night) == NightState.INTERRUPTED]
    for night in interrupted[:3]:
        links = _link(actor, "Carry on", _page_to_carry_on(night, serving), START_NIGHT)
        remedy = "Start it again to carry on." if links else "It goes on once an operator starts it again."
        yield Notice("A night run was interrupted", f"{night} was interrupted. {remedy}", links)
    waiting = Cursor.objects.filter(next_date__lte=serving.tonight).values_list("category", flat=True).distinct()
    # A new night would drop what an interrupted one has left waiting.
    start = () if interrupted else _link(actor, "Start one now", reverse("admin:start_night"), START_NIGHT)
    if left := {category for category in waiting if serving.lacks_night_runs(category)}:
        text = (
            f"Entries wait for a night run{_named(left)}, and nothing has been starting one. "
            f"The engines can start it{'' if serving.timing.window else ', once a night window is set'}, "
            "and so can cron on the server."
        )
        site = _link(actor, "Site settings", reverse("admin:calendars_site_changelist"), *SET_UP)
        yield Notice("Entries wait for a night run", text, start + site)


def _page_to_carry_on(night: Night, serving: Serving) -> str:
    query = {"category": night.category} if night.category else {}
    if serving.takes_a_repair(night):
        return reverse("admin:repair_night", args=[night.date], query=query)
    return reverse("admin:start_night", query={"date": night.date.isoformat(), **query})


def _unreadable_rules(actor: Actor, timing: Timing) -> Iterator[Notice]:
    for cursor in Cursor.objects.filter(fault__gt="")[:3]:
        text = f"A schedule of {cursor.entry_code} cannot be read, and does not fire. {cursor.fault}"
        links = _link(actor, "Mend it", reverse("admin:entry_by_code", args=[cursor.entry_code]), *MEND_ENTRY)
        yield Notice("A schedule cannot be read", text, links)


def _unsent_messages(actor: Actor, timing: Timing) -> Iterator[Notice]:
    if not actor.companies.is_limited and (count := Message.objects.stuck().count()):
        title = f"{'A message has' if count == 1 else f'{count:,} messages have'} not been sent"
        url = reverse("admin:execution_message_changelist") + "?state=stuck"
        yield Notice(title, f"{title}.", _link(actor, "See why", url, "execution.view_message"))


def _no_mail_server(actor: Actor, timing: Timing) -> Iterator[Notice]:
    if not settings.SENDS_MAIL and timing.site.alert_to and not switches.is_test_system():
        text = (
            "An alert address is set, but no mail server, so no alert is mailed. "
            "Set EMAIL_URL and restart schedcal. (The demo ignores that setting.)"
        )
        yield Notice("No mail server is set", text)


def _unknown_holidays(actor: Actor, timing: Timing) -> Iterator[Notice]:
    for failure, url, model in holidays.to_mend(timing):
        links = _link(actor, "Mend it", url, f"calendars.view_{model}", f"calendars.change_{model}")
        yield Notice("Holidays are in doubt", f"{failure.cause} {failure.mend}", links)


FOR_OPERATORS: list[Callable[[Actor, Timing], Iterator[Notice]]] = [
    _unreadable_rules,
    _unsent_messages,
    _no_mail_server,
    _unknown_holidays,
]
