"""How a sentence says that a run is going to end."""

from execution.models import State


def will_end(state: str) -> str:
    """What follows "will" or "will no longer"."""
    return "fail" if state == State.FAILED else f"be {state}"
