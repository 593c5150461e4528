"""Takes the place of django-q's own command, whose cluster would have no sniffer."""

from execution.management.commands.engine import Command

__all__ = ["Command"]
