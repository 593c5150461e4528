"""The runs that are open now or that the forecast has played, as bars."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from datetime import date

from execution.models import Run, State
from execution.models.causes import Code
from execution.policy.verdicts import HOLD
from execution.status.forecast import Forecast
from execution.status.plan.bars import Bar, Kind, Piece, RunGroup, Work
from execution.status.plan.days import Days
from execution.status.plan.nights import NightBars
from execution.status.plan.scope import PlanScope

# More works than this at one slot are one bar, although some wait for a worker.
MOST_APART = 10
Span = tuple[float, float, Work]


class PlayedBars:
    """`stored` is the state of each open run before it was played. Timed slots of the `dense` lanes are left to bands.

    `unplayed` are the runs of night runs whose end the forecast has not reached.
    """

    def __init__(
        self, forecast: Forecast, stored: dict[int, str], dense: set[tuple[str, str]], scope: PlanScope
    ) -> None:
        self.forecast, self.stored, self.scope, self.now = forecast, stored, scope, forecast.facts.now.timestamp()
        self.unplayed: dict[date, list[Work]] = defaultdict(list)
        self.still_open: Counter[tuple[str, date]] = Counter()
        self._nights: dict[int, dict[tuple[object, ...], Span]] = defaultdict(dict)
        self._timed: dict[tuple[str, str], dict[tuple[object, ...], Span]] = defaultdict(dict)
        for run in forecast.played or forecast.stored_open:
            if run.pk in stored or self._is_to_come(run, dense):
                self._place(run, self._work(run))

    def _is_to_come(self, run: Run, dense: set[tuple[str, str]]) -> bool:
        if not run.trigger or (run.due and run.slot and run.lane[:2] in dense):
            return False
        is_past = run.due is None or run.due < self.forecast.began
        return not (is_past and run.cause_code in (Code.NOT_MADE_UP, Code.SAVED_LATE))

    def bars(self, days: Days) -> Iterator[Bar]:
        for (key, state), spans in self._timed.items():
            together: dict[float, list[Span]] = defaultdict(list)
            for span in spans.values():
                together[span[0] if len(spans) <= MOST_APART else 0].append(span)
            for some in together.values():
                starts, ends, works = zip(*some, strict=True)
                start, end = min(starts), max(ends)
                yield Bar(Kind.TIMED, days.at(start).date, start, end, RunGroup(list(works)), key, state=state)
        nights = NightBars(self.forecast)
        for pk, spans in self._nights.items():
            night = self.forecast.facts.night(pk)
            pieces = [
                Piece(start, end, RunGroup([work]), work.owed)
                for start, end, work in sorted(spans.values(), key=lambda span: span[0])
            ]
            run_group = RunGroup([piece.run_group.works[0] for piece in pieces])
            yield nights.of(night.date, night.category, 0, pieces, run_group)

    def _place(self, run: Run, work: Work) -> None:
        state = self.stored.get(run.pk, "")
        self.still_open[run.entry_code, run.date] += len(work.companies) * bool(state)
        if run.ended:
            start, end = (run.started or run.ended).timestamp(), run.ended.timestamp()
        elif run.started:
            start = run.started.timestamp()
            end = max(start + work.length, self.now)
            if run.night_id:
                left = replace(work, companies=[], length=max(end - self.now, 0.001))
                self.unplayed[self.forecast.facts.night(run.night_id).date].append(left)
        elif run.night_id:
            # Nothing says when a night goes on that waits for people, or for a pause with no end.
            night = self.forecast.facts.night(run.night_id)
            if not (night.parked or self.forecast.is_paused_for_good(run.category)):
                self.unplayed[night.date].append(work)
            return
        elif run.ready and not run.catch_up_id:
            start = max([self.now, *(at.timestamp() for at in (None if run.held_for else run.wake, run.due) if at)])
            end = start + work.length
        else:
            return
        if work.companies:
            work.length = end - start
            work.take_off(work.length if run.waits_by_itself else self.forecast.facts.rested.get(run.pk, 0))
            in_night = run.night_id and state != State.RUNNING
            key = run.due.isoformat() if run.due else ""
            spans = self._nights[run.night_id or 0] if in_night else self._timed[key, state]
            self._join(spans, run, (start, end, work))

    def _join(self, spans: dict[tuple[object, ...], Span], run: Run, span: Span) -> None:
        """The runs of one slot for several companies are one work, if they end alike."""
        start, end, work = span
        key = (run.entry_code, run.group, run.slot or run.pk, run.repair, work.ends_as)
        if key in spans:
            first, last, same = spans[key]
            same.companies, same.runs, same.run = same.companies + work.companies, same.runs + 1, None
            spans[key] = min(first, start), max(last, end), same
        else:
            spans[key] = span

    def _work(self, run: Run) -> Work:
        shown = self.scope.shown(run.category, run.group, run.user_name, [run.company])
        length, is_guess = self.forecast.seconds_of(run.entry_code), run.entry_code not in self.forecast.usual
        work = Work(
            run.entry_code, run.name, run.group, run.category, shown, length, 1, run.rank, is_guess, slot=run.slot
        )
        work.owed = run.date if run.is_night_slot else None
        work.run = run.pk if run.pk in self.stored else None
        if run.ended and run.state != State.SUCCEEDED:
            work.ends_as, work.why, work.is_problem = run.state, run.message, run.is_problem
            work.is_left_out_by_hand = run.is_skipped_by_hand
        elif not run.ended and (run.held_for == HOLD or run.pk in self.forecast.given_up):
            work.ends_as, work.why = State.WAITING, run.message
        return work
