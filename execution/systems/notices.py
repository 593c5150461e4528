"""What a database says beside its results goes to the step's output."""

from psycopg.errors import Diagnostic


def show(level: str, text: str) -> None:
    print(f"{level.upper()}: {text}", flush=True)


def show_postgresql(notice: Diagnostic) -> None:
    show(notice.severity_nonlocalized or "Notice", notice.message_primary or "")
    for label, text in (("Detail", notice.message_detail), ("Hint", notice.message_hint)):
        if text:
            show(label, text)
