from calendars.admin import records, reports
from calendars.admin.entry import EntryAdmin

__all__ = ["EntryAdmin", "records", "reports"]
