"""What a reader needs to know of the machine, to judge a figure."""

import platform
import sqlite3
import subprocess
from datetime import date
from importlib.metadata import version
from typing import Any

import psutil

from tests.installation import ROOT
from tests.postgres import find_programs


def description(peer_versions: list[str]) -> str:
    lines = subprocess.getoutput("LC_ALL=C lscpu").splitlines()
    model = next((line.partition(":")[2].strip(" -") for line in lines if line.startswith("Model name")), "")
    hardware = " ".join(filter(None, [platform.machine(), model]))
    system = f"{platform.freedesktop_os_release()['PRETTY_NAME']}, Linux {platform.release()}"
    commit = subprocess.run(["git", "describe", "--always", "--dirty"], cwd=ROOT, capture_output=True, text=True)
    versions = [f"Python {platform.python_version()}", *(f"{name} {version(name)}" for name in ("Django", "django-q2"))]
    versions.append(f"SQLite {sqlite3.sqlite_version}")
    if programs := find_programs():
        printed = subprocess.check_output([programs / "postgres", "--version"], text=True)
        versions.append(f"PostgreSQL {printed.split()[2]} on loopback with `fsync` on")
    facts = [
        f"{date.today()}: {psutil.cpu_count()} cores ({hardware}), {psutil.virtual_memory().total / 2**30:.0f} GiB",
        f"{system}. The load average at the start was {psutil.getloadavg()[0]:.1f}",
        f"schedcal {commit.stdout.strip()}: {', '.join(versions)}",
        *([f"Peers: {', '.join(peer_versions)}"] if peer_versions else []),
    ]
    return "\n".join(f"- {fact}." for fact in facts)


def stolen_percent(since: Any) -> float:
    """The share of the busy time since these `cpu_times` that a virtual machine's host gave to its other guests."""
    spent = {name: value - getattr(since, name) for name, value in psutil.cpu_times()._asdict().items()}
    return float(100 * spent["steal"] / (sum(spent.values()) - spent["idle"] - spent["iowait"]))


def busy_percent() -> float:
    """Of all cores, over one second. Between two workloads, that is the work of other programs."""
    return psutil.cpu_percent(1)
