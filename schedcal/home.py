"""The data folder: where it is, and what a new one holds."""

import os
import secrets
from pathlib import Path

import platformdirs
from django.core.exceptions import ImproperlyConfigured

KEY_FILE = "secret.key"


def locate() -> Path:
    return Path(os.environ.get("SCHEDCAL_HOME") or platformdirs.user_data_dir("schedcal")).expanduser().absolute()


def create(home: Path) -> None:
    """Make the folder, private to this account, and its signing key."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    key = home / KEY_FILE
    if not key.exists():
        home.chmod(0o700)
        key.touch(mode=0o600)
        key.write_text(secrets.token_urlsafe(50))


def files_folder(home: Path) -> Path:
    """Where saved lists lie. One that is named must be there, or a share that is not mounted would go unnoticed."""
    if not (named := os.environ.get("SCHEDCAL_FILES", "").strip()):
        return home / "files"
    if not (folder := home / Path(named).expanduser()).is_dir():
        raise ImproperlyConfigured(f"SCHEDCAL_FILES is {folder}, and there is no such folder. Make or mount it.")
    return folder


def signing_key(home: Path) -> str:
    """The folder's key. Commands that run before there is one sign nothing that outlives them."""
    key = home / KEY_FILE
    return key.read_text().strip() if key.exists() else secrets.token_urlsafe(50)
