"""What each new connection to a source is given."""

from django.db.backends.base.base import BaseDatabaseWrapper

from execution.steps.secrets import SOURCE
from execution.systems import earlier_commits, notices, sqlite_drops


def set_up(connection: BaseDatabaseWrapper, **_: object) -> None:
    """Receives Django's signal `connection_created`."""
    if not connection.alias.startswith(SOURCE):
        return
    if connection.vendor == "postgresql":
        connection.connection.add_notice_handler(notices.show_postgresql)
    elif connection.vendor == "oracle":
        with connection.cursor() as cursor:
            cursor.execute(f"ALTER SESSION SET TIME_ZONE = '{connection.timezone_name}'")
    if not connection.settings_dict.get("READ_ONLY") and earlier_commits.note not in connection.execute_wrappers:
        # In front, because `execute_wrapper` removes the last of the list when its block ends.
        connection.execute_wrappers[:0] = [earlier_commits.note]
        connection.execute_wrappers[:0] = [sqlite_drops.refuse_loss] if connection.vendor == "sqlite" else []
