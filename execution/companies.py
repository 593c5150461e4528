from calendars.definitions.values import ALL_COMPANIES, Definition
from execution.timing import Timing


def companies_of(definition: Definition, group: str, timing: Timing) -> list[str]:
    """One run is made for each of these. The empty code stands for no company."""
    named = timing.companies if definition.companies == ALL_COMPANIES else list(definition.companies)
    return named or [""]
