"""A cupsd of the test's own on loopback. This module is a pytest plugin, and offers the fixture `cups`."""

import os
import re
import shutil
import socket
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.browser import require
from tests.installation import wait_for
from tests.smtp import free_port

SERVER = """
Listen {address}
Browsing No
WebInterface No
DefaultAuthType None
PreserveJobFiles Yes
DirtyCleanInterval 0
<Policy default>
JobPrivateValues none
<Limit All>
Order deny,allow
</Limit>
</Policy>
"""
FILES = """
FileDevice Yes
ServerRoot {folder}
RequestRoot {folder}/spool
TempDir {folder}/spool/tmp
CacheDir {folder}/cache
StateDir {folder}/state
ServerKeychain {folder}/ssl
AccessLog {folder}/access.log
ErrorLog {folder}/error.log
PageLog {folder}/page.log
Printcap {folder}/printcap
"""
PRINTER = "<Printer {name}>\nDeviceURI file:///dev/null\nState Idle\nAccepting Yes\nShared Yes\n</Printer>\n"


@dataclass(frozen=True)
class PrintJob:
    printer: str
    title: str
    content: bytes


class PrintServer:
    """It has the printers `office` and `warehouse`, and no default one."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self.env = {"CUPS_SERVER": f"127.0.0.1:{self.port}"}
        for name in ("spool/tmp", "cache", "state", "ssl"):
            (folder / name).mkdir(parents=True)
        (folder / "cupsd.conf").write_text(SERVER.format(address=self.env["CUPS_SERVER"]))
        (folder / "cups-files.conf").write_text(FILES.format(folder=folder))
        (folder / "printers.conf").write_text("".join(PRINTER.format(name=name) for name in ("office", "warehouse")))
        self._process = None

    def start(self):
        files = ["-c", self.folder / "cupsd.conf", "-s", self.folder / "cups-files.conf"]
        self._process = subprocess.Popen([require("cupsd"), "-f", *files])
        wait_for(lambda: self._process.poll() is not None or self._listens())
        assert self._process.poll() is None, (self.folder / "error.log").read_text()

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait()
            self._process = None

    def call(self, program, *arguments):
        command = [require(program), "-h", self.env["CUPS_SERVER"], *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout

    def jobs(self):
        """All that it has taken, oldest first."""
        jobs = []
        for data in sorted((self.folder / "spool").glob("d*-001")):
            control = data.with_name(f"c{data.name[1:6]}")
            record = wait_for(lambda control=control: control.exists() and control.read_bytes())
            printer = _attribute(record, "job-printer-uri").rpartition("/")[2]
            jobs.append(PrintJob(printer, _attribute(record, "job-name"), data.read_bytes()))
        return jobs

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


def _attribute(record, name):
    """IPP writes a name and its value, each after two bytes that give its length."""
    start = re.search(re.escape(len(name).to_bytes(2) + name.encode()), record).end()
    return record[start + 2 :][: int.from_bytes(record[start : start + 2])].decode()


@pytest.fixture
def cups(monkeypatch):
    """The test's own process prints to it. For an installation: `site.env |= cups.env`."""
    # Started as root, cupsd does part of its work as the user lp, who cannot enter pytest's folders.
    folder = Path(tempfile.mkdtemp(prefix="schedcal-cups-"))
    folder.chmod(0o755)
    server = PrintServer(folder)
    for name in os.environ.keys() & {"LPDEST", "PRINTER"}:
        monkeypatch.delenv(name)
    monkeypatch.setenv("CUPS_SERVER", server.env["CUPS_SERVER"])
    try:
        server.start()
        yield server
    finally:
        server.stop()
        shutil.rmtree(folder)
