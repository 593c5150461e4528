"""The peers' own Python environment, which is made on first use."""

import shutil
import subprocess
import sys
import venv
from pathlib import Path

import platformdirs

REQUIREMENTS = Path(__file__).with_name("requirements.txt")
FOLDER = platformdirs.user_cache_path("schedcal") / "benchmark-peers"
PYTHON = FOLDER / "bin" / "python"
SHOWN = {"django", "django-q2", "celery", "django-celery-beat", "apscheduler"}


def prepare(peers: list[str]) -> list[str]:
    """Returns the versions to show."""
    if "celery" in peers and not shutil.which("redis-server"):
        sys.exit("Celery needs redis-server. Install it (apt-get install redis-server), or leave it out with --peers.")
    installed = FOLDER / REQUIREMENTS.name
    if not PYTHON.exists() or not installed.exists() or installed.read_text() != REQUIREMENTS.read_text():
        print(f"Installing the peers into {FOLDER}.", file=sys.stderr)
        venv.create(FOLDER, clear=True, symlinks=True, with_pip=True)
        subprocess.run([PYTHON, "-m", "pip", "install", "--quiet", "-r", REQUIREMENTS], check=True, stdout=sys.stderr)
        shutil.copy(REQUIREMENTS, installed)
    frozen = subprocess.check_output([PYTHON, "-m", "pip", "freeze"], text=True).splitlines()
    versions = [
        line.replace("==", " ") for line in frozen if line.partition("==")[0].lower().replace("_", "-") in SHOWN
    ]
    if "celery" in peers:
        printed = subprocess.check_output(["redis-server", "--version"], text=True)
        versions.append(f"Redis {printed.partition('v=')[2].split()[0]} with `appendonly yes`")
    return versions
