"""Whether a run's end concerns a sleeping run or an alert. For most it does not, so one statement asks."""

from typing import NamedTuple

from execution.db import prepared
from execution.models import Run
from execution.models.messages import AlertState
from execution.policy.verdicts import keys_of

GLANCE = f"""
select exists (select 1 from {Run._meta.db_table} where wake is not null and held_for in (%s, %s, %s, %s, %s)),
       exists (select 1 from {AlertState._meta.db_table} where entry_code = %s and "group" = %s and company = %s),
       exists (select 1 from {Run._meta.db_table} where ended is null and entry_code = %s and "group" = %s
           and company = %s and held_for not in ('', %s))
"""


class Aftermath(NamedTuple):
    is_awaited: bool
    has_open_alert: bool
    # Another run of its lane waits for something else than the lane, and may now have nothing left to do.
    has_held_peer: bool


def of(ended: Run) -> Aftermath:
    """Ask after the run's row is written: a run that fell asleep while it held that row's lock is then seen."""
    lane, lock, others = keys_of(ended)
    keys = [lane, lock, *others, lane][:5]
    row = prepared.execute(GLANCE, [*keys, *AlertState.lane_of(ended).values(), *ended.lane, lane]).fetchone()
    return Aftermath(*map(bool, row))
