import importlib

from django.apps import AppConfig


class ExecutionConfig(AppConfig):
    name = "execution"

    def ready(self) -> None:
        from calendars.signals import entries_changed, setting_changed
        from execution import cursors

        importlib.import_module("execution.actions")
        entries_changed.connect(cursors.follow_entries)
        setting_changed.connect(cursors.follow_setting)
