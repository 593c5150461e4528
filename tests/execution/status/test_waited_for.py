import pytest

from execution.models import Run, State
from execution.status.forecast import Forecast
from execution.status.waited_for import For, PlayedWaits
from tests.desk import entry

NIGHTLY = {"daily": {}}


def chain(run):
    forecast = Forecast()
    return [(what, other.entry_code) for what, other in PlayedWaits(forecast).chain(forecast.settle(run))]


def test_the_chain_leads_through_a_turn_a_need_and_a_lock_to_what_is_running(desk):
    desk.apply(
        entry("first", NIGHTLY, lock="erp"),
        entry("second", NIGHTLY, lock="erp"),
        entry("third", NIGHTLY, needs=["second"]),
        entry("last", NIGHTLY, sequence=200),
    )
    desk.outcomes["first"] = State.RUNNING
    desk.night()
    assert chain(desk.run("last")) == [(For.TURN, "third"), (For.NEED, "second"), (For.LOCK, "first")]
    assert chain(desk.run("first")) == []


@pytest.mark.parametrize(
    ("code", "workers", "expected"), [("a", 4, [(For.LANE, "a")]), ("b", 4, []), ("b", 1, [(For.WORKER, "a")])]
)
def test_a_start_waits_for_its_lane_or_a_worker(desk, code, workers, expected):
    desk.apply(entry("a", on_overlap="queue"), entry("b"))
    desk.outcomes["a"] = State.RUNNING
    desk.start("a")
    desk.work(desk.engine(workers=workers))
    desk.start(code)
    assert chain(desk.run(code)) == expected


def test_a_caller_waits_for_the_run_that_it_called(desk):
    desk.apply(entry("a"), entry("caller", steps=[{"name": "Call", "action": "entry", "with": {"code": "a"}}]))
    desk.takes_steps, desk.outcomes["a"] = True, State.RUNNING
    desk.start("caller")
    desk.work(desk.engine())
    assert chain(desk.run("caller")) == [(For.CALL, "a")]


def test_a_need_is_for_the_runs_own_company(desk):
    post, close = entry("post", NIGHTLY, companies="all"), entry("close", NIGHTLY, companies="all", needs=["post"])
    desk.apply(post, close, companies=[{"code": "AT01"}, {"code": "DE01"}])
    desk.open_night()
    forecast = Forecast()
    for company in ("AT01", "DE01"):
        run = forecast.settle(Run.objects.get(entry_code="close", company=company))
        what, other = PlayedWaits(forecast).last(run)
        assert (what, other.entry_code, other.company) == (For.NEED, "post", company)
