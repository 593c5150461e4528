"""`/metrics`, for Prometheus. Each figure comes from an index or a small table, however long the log is."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any

from django.db import Error
from django.db.models import Count, Exists, Max, Min, OuterRef, Q, Sum
from django.http import HttpRequest, HttpResponse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_safe
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from calendars.rights import READ_LOG
from execution import clock
from execution.models import PROBLEMS, Cursor, Night, Pause, Run, SignOff, State
from execution.models.messages import AlertState, Message
from execution.models.problems import CLOSED, ProblemLink
from execution.models.run_queries import PROBLEM
from execution.policy.facts import Facts
from execution.policy.nights import latest_night_runs, went_badly
from execution.policy.timing import DAY
from execution.status import health
from execution.status.serving import NightState, Serving
from schedcal.api.reading import Bearer


@csrf_exempt
@require_safe
def metrics(request: HttpRequest) -> HttpResponse:
    try:
        if not (actor := Bearer()(request)):
            text = "Send `Authorization: Bearer TOKEN`. `schedcal token USER` makes one.\n"
            return HttpResponse(text, "text/plain", 401, headers={"WWW-Authenticate": "Bearer"})
        if actor.companies.is_limited:
            text = "These figures are of all companies, and this token's user is limited to their own.\n"
            return HttpResponse(text, "text/plain", 403)
        if not actor.may(READ_LOG):
            return HttpResponse("This token's user does not have the right to read the log.\n", "text/plain", 403)
        return HttpResponse(generate_latest(MetricsCollector()), CONTENT_TYPE_LATEST)
    except Error:
        return HttpResponse("The database does not answer.\n", "text/plain", 503)


class MetricsCollector(Collector):
    def collect(self) -> Iterable[Metric]:
        now = clock.now()
        return [*_engines(now), *_runs(now), *_nights(), *_people(now)]


def _gauge(name: str, text: str, rows: Iterable[Sequence[Any]], *labels: str) -> Metric:
    gauge = GaugeMetricFamily(f"schedcal_{name}", text, labels=labels)
    for *values, figure in rows:
        gauge.add_metric(values, figure)
    return gauge


def _engines(now: datetime) -> Iterator[Metric]:
    yield _gauge("engines_working", "Engines that are alive and take what is due.", [[health.check().working]])
    paused = ([category, 1] for category in sorted({each.category for each in Pause.objects.in_force()}))
    yield _gauge("paused", "1 for each pause. An empty category is all work.", paused, "category")
    oldest = Cursor.objects.filter(next_at__lt=now).aggregate(at=Min("next_at"))["at"] or now
    yield _gauge("sniffer_lag_seconds", "Age of the oldest timed slot with no run.", [[(now - oldest).total_seconds()]])
    yield _gauge("messages_unsent", "Messages that could not be sent.", [[Message.objects.stuck().count()]])


def _runs(now: datetime) -> Iterator[Metric]:
    made = Run.objects.aggregate(last=Max("pk"))["last"] or 0
    yield CounterMetricFamily("schedcal_runs", "The number of the latest run.", made)
    unended = dict(Run.objects.open().values_list("state").annotate(Count("pk")))
    states = ([state, unended.get(state, 0)] for state in (State.WAITING, State.RUNNING))
    yield _gauge("runs_open", "Runs that have not ended.", states, "state")
    lately = Run.objects.filter(state__in=PROBLEMS, date__gte=(now - 2 * DAY).date(), ended__gte=now - DAY)
    problems = dict(lately.exclude(CLOSED).values_list("state").annotate(Count("pk")))
    # By their nights, as an interval entry can have very many skipped slots.
    of_nights = Run.objects.filter(night__in=Night.objects.filter(date__gte=(now - 2 * DAY).date()))
    problems[State.SKIPPED] = of_nights.in_states(State.SKIPPED).filter(PROBLEM, ~CLOSED, ended__gte=now - DAY).count()
    states = ([state, problems.get(state, 0)] for state in (*PROBLEMS, State.SKIPPED))
    yield _gauge(
        "problems_last_day",
        "Runs of recent dates that ended badly in the last 24 hours, and are not closed.",
        states,
        "state",
    )
    troubles = (
        AlertState.objects.exclude(_ends_with_a_closed_problem()).values_list("entry_code").annotate(Sum("count"))
    )
    yield _gauge("problems_since_success", "An entry's problems since it last succeeded.", troubles, "entry")


def _ends_with_a_closed_problem() -> Exists:
    """For an alert: whether the latest problem of its lane, or of its task's name, has been closed."""
    lane = {name: OuterRef(f"run__{name}") for name in ("entry_code", "name", "group", "company")}
    later = Run.objects.filter(pk__gt=OuterRef("run"), **lane).in_states(*PROBLEMS)
    its = Q(run__entry_code=OuterRef("entry_code"), run__company=OuterRef("company"))
    its &= Q(run__group=OuterRef("group")) | Q(run__entry_code="", run__name=OuterRef("group"))
    return Exists(ProblemLink.objects.filter(its, ~Exists(later), record__closed__gte=OuterRef("latest")))


def _people(now: datetime) -> Iterator[Metric]:
    roles = list(SignOff.objects.open().order_by().values_list("role").annotate(Count("pk"), Min("asked")))
    yield _gauge("sign_offs_open", "Manual steps that wait for an answer.", (row[:2] for row in roles), "role")
    ages = ([role, (now - asked).total_seconds()] for role, _, asked in roles)
    yield _gauge("sign_off_wait_seconds", "How long the oldest of them has waited.", ages, "role")


def _nights() -> Iterator[Metric]:
    # One that is left to wait for people has done all that it can.
    ended = Night.objects.filter(Q(ended__isnull=False) | Q(parked__isnull=False), past=False)
    dates = ended.values_list("category").annotate(Max("date"))
    last = [ended.get(category=category, date=day) for category, day in dates]
    ends = ([night.category, end.timestamp()] for night in last if (end := night.ended or night.parked))
    yield _gauge(
        "night_ended_timestamp_seconds",
        "When the last night run ended, or was left to wait for people.",
        ends,
        "category",
    )
    results, serving = {night.category: not went_badly(night) for night in last}, Serving(Facts())
    for night in latest_night_runs():
        if not night.ended and (state := serving.state_of(night)) in (NightState.INTERRUPTED, NightState.ENDED):
            results[night.category] = state == NightState.ENDED and not went_badly(night)
    text = "1 if the last night run has no open problem, and was not interrupted."
    yield _gauge("night_succeeded", text, results.items(), "category")
