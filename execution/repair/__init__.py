"""Repairs: running again what ended badly, from the failed step, for the original date."""

from execution.repair.carrying_out import Repair, carry_out, resume
from execution.repair.planning import Item, Plan, plan, plan_for
from execution.repair.scope import last_night

__all__ = ["Item", "Plan", "Repair", "carry_out", "last_night", "plan", "plan_for", "resume"]
