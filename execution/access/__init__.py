"""Roles, tokens and the audit trail. `calendars.rights` answers who may do what."""
