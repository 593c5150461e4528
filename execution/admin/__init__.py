from execution.admin import access, engines, entry, messages, nights, runs  # noqa: F401
