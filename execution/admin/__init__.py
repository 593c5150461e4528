from execution.admin import access, clerk, engines, entry, messages, nights, runs  # noqa: F401
