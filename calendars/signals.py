"""What `calendars` announces, inside the transaction that makes the change."""

from django.dispatch import Signal

# With `changes`, a list of calendars.definitions.saving.Change.
entries_changed = Signal()

# The site's zone, its holidays or a working calendar changed, so that rules may now fire at other times.
setting_changed = Signal()
