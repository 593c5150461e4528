"""The demo: a small trading firm, generated, whose entries do real work on its business database."""

import os
from urllib.parse import quote

from schedcal import home

MARKER = "demo.txt"


def enter() -> None:
    """Turn to the demo's data folder, and away from every real database, mail server and secret."""
    folder = home.locate()
    folder = folder if (folder / MARKER).exists() else folder / "demo"
    for name in list(os.environ):
        if name.startswith(("SCHEDCAL_", "CX_")) or name in ("DATABASE_URL", "EMAIL_URL"):
            del os.environ[name]
    os.environ["SCHEDCAL_HOME"] = str(folder)
    home.create(folder)
    if not (folder / MARKER).exists():
        source = f"sqlite:///{quote(str(folder / 'erp.sqlite'))}"
        (folder / ".env").write_text(f"SCHEDCAL_SOURCE_ERP={source}\nSCHEDCAL_TASK_MODULES=schedcal.demo.functions\n")
        (folder / MARKER).write_text("This folder holds schedcal's demo. Delete it to start the demo afresh.\n")
