"""Removes from the log what is no longer to be kept. docs/production.md has the rules."""
