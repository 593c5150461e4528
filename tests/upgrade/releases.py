"""The releases from which today's code must upgrade, and their code, taken from the project's history."""

import os
import subprocess
import sys

import pytest

from tests.browser import require
from tests.installation import ROOT, Installation

RELEASES = {
    "0.1.0": "ba5f8f9",
}


def installation_of(release, home, database_url):
    """An installation that runs the release's code, on the libraries that are installed today."""
    code = home.parent / f"schedcal-{release}"
    archive = subprocess.run([require("git"), "-C", ROOT, "archive", RELEASES[release]], capture_output=True)
    if archive.returncode:
        absent = f"This is no full clone, so it lacks the code of {release}: {archive.stderr.decode()}"
        (pytest.fail if os.environ.get("CI") else pytest.skip)(absent)
    code.mkdir()
    subprocess.run(["tar", "-x", "-C", code], input=archive.stdout, check=True)
    site = Installation(home, database_url)
    site.program = [sys.executable, str(code / "manage.py")]
    site.env["PYTHONPATH"] = str(code)
    assert site.manage("--version").stdout.split() == ["schedcal", release]
    return site
