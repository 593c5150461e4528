"""Reads a crontab as cron does, and turns its jobs into entries."""

from calendars.crontab.converting import entries
from calendars.crontab.reading import MOST_BYTES, read

__all__ = ["MOST_BYTES", "entries", "read"]
