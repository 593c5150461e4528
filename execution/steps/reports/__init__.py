"""Running reports. Most modules here load the table libraries, so the action imports them only as it needs them."""

DEFAULT_FORMATS = ["csv"]
