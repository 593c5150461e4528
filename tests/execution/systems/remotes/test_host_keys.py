import io
import subprocess

import pytest
from django.core.management import CommandError, call_command

from execution.models.access import AuditRecord
from execution.systems.remotes.addresses import remote_named
from execution.systems.remotes.connection import Connection, HostKeyError
from tests.browser import require
from tests.forms import Page, strict_browser_of
from tests.programs import Program, fields_of, user_with
from tests.sshd import new_key

pytestmark = pytest.mark.django_db
OTHER = f"SHA256:{'A' * 43}"


def fingerprint(server, name="host"):
    command = [require("ssh-keygen"), "-lf", server.folder / f"{name}.pub"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[1]


def connect():
    Connection(remote_named("bank")).close()


def trust(*arguments):
    call_command("trust", "bank", *arguments, stdout=(out := io.StringIO()))
    return out.getvalue()


@pytest.fixture
def file(bank, tmp_path):
    """The bank is not known yet."""
    (tmp_path / "known_hosts").unlink()
    return tmp_path / "known_hosts"


def test_the_command_accepts_only_the_key_that_was_named_or_agreed_to(bank, file, monkeypatch):
    def type_in(text, *, is_terminal=True):
        monkeypatch.setattr("sys.stdin", typed := io.StringIO(text))
        typed.isatty = lambda: is_terminal

    for typed, is_terminal, arguments, refusal in [
        ("yes\n", False, [], "--fingerprint"),
        ("", True, [], "Nothing was accepted"),
        (f"{OTHER}\n", True, [], "has no key"),
        ("yes\n", True, ["--fingerprint", OTHER], "has no key"),
        ("yes\n", True, ["--fingerprint", ""], "43 characters"),
    ]:
        type_in(typed, is_terminal=is_terminal)
        with pytest.raises(CommandError, match=refusal):
            trust(*arguments)
    assert not file.exists()
    type_in("yes\n")
    assert f"Accept {fingerprint(bank)} (ED25519)?" in trust()
    assert "Accepted publickey" not in (bank.folder / "log").read_text()
    connect()
    assert "accepted already" in trust("--fingerprint", fingerprint(bank))
    assert AuditRecord.objects.filter(kind="Host key").count() == 1


def test_the_page_shows_a_changed_key_beside_the_old_one_and_accepts_only_what_was_seen(bank, file):
    chief = strict_browser_of(user_with("chief", "administrator"))

    def key_page():
        listed = Page.at(chief, "/admin/connections/")
        return Page.at(chief, listed.html.find("a", string="Host key…")["href"])

    question = key_page().press("Accept…")
    assert fingerprint(bank) in question.text
    bank.change_key()
    assert "Nothing was accepted" in question.press("Accept the key").messages[0]
    assert not file.exists()
    assert (old := fingerprint(bank)) in key_page().press("Accept…").press("Accept the key").messages[0]

    bank.change_key("ecdsa")
    changed = key_page()
    assert all(each in changed.text for each in ("has changed", "someone else", old, fingerprint(bank)))
    changed.press("Accept…").press("Replace the key")
    connect()
    assert len(file.read_text().splitlines()) == 1
    record = AuditRecord.objects.filter(kind="Host key").latest("id")
    assert (str(record), record.by) == ("Host key bank replaced", "chief (via the web pages)")
    assert [change[2].split()[0] for change in record.changes[1:]] == [fingerprint(bank), old]


def test_of_a_server_with_several_keys_any_one_can_be_accepted_and_ssh_keyscans_file_works(bank, file):
    bank.stop()
    for kind in ("rsa", "ecdsa"):
        new_key(bank.folder / kind, kind)
    bank.start(f"HostKey {bank.folder}/rsa\nHostKey {bank.folder}/ecdsa\n")
    chief, path = Program(user_with("chief", "administrator")), "connections/remotes/bank/host-key"
    shown = [key["fingerprint"] for key in chief("GET", path)["shown"]]
    assert shown == [fingerprint(bank, each) for each in ("host", "ecdsa", "rsa")]
    assert fields_of(chief("POST", path, {"fingerprint": "MD5:00"}, 422)) == ["fingerprint"]
    chief("POST", path, {"fingerprint": OTHER}, 409)
    chief("POST", path, {"fingerprint": shown[2]})
    assert [line.split()[1] for line in file.read_text().splitlines()] == ["ssh-rsa"]
    assert chief("GET", path)["state"] == "known"
    connect()

    scan = [require("ssh-keyscan"), "-H", "-T", "60", "-p", str(bank.line.port), "127.0.0.1"]
    file.write_bytes(subprocess.run(scan, capture_output=True, check=True).stdout)
    assert len(chief("GET", path)["accepted"]) == 3
    connect()
    bank.change_key()
    assert "has changed" in trust("--fingerprint", fingerprint(bank))
    assert len([line for line in file.read_text().splitlines() if line[0] != "#"]) == 1
    connect()


def test_the_key_of_port_22_counts_for_no_other_and_a_revoked_one_for_none(bank, file):
    key = (bank.folder / "host.pub").read_text()
    file.write_text(f"127.0.0.1 {key}")
    with pytest.raises(HostKeyError, match="not known yet"):
        connect()
    assert "not known yet" in trust("--fingerprint", fingerprint(bank))
    assert file.read_text().startswith(f"127.0.0.1 {key}")
    file.write_text(f"{file.read_text()}@revoked 127.0.0.1 {key}")
    with pytest.raises(HostKeyError, match="@revoked"):
        connect()
    with pytest.raises(CommandError, match="@revoked"):
        trust("--fingerprint", fingerprint(bank))


def test_a_host_certificate_of_a_listed_authority_is_enough(bank, file):
    new_key(authority := bank.folder / "authority")
    sign = ["-q", "-s", authority, "-I", "bank", "-h", "-n", "127.0.0.1", bank.folder / "host.pub"]
    subprocess.run([require("ssh-keygen"), *sign], check=True)
    bank.stop()
    bank.start(f"HostCertificate {bank.folder}/host-cert.pub\n")
    file.write_text(f"@cert-authority * {authority.with_suffix('.pub').read_text()}")
    connect()
    assert "Accepted publickey" in (bank.folder / "log").read_text()


def test_a_remote_that_is_away_or_silent_is_named_as_such(bank, file, monkeypatch):
    monkeypatch.setattr("execution.systems.remotes.connection.CONNECT_SECONDS", 0.3)
    bank.line.flows.clear()
    with pytest.raises(CommandError, match="cannot be reached: It does not answer"):
        trust()
    monkeypatch.setattr("execution.systems.remotes.connection.CONNECT_SECONDS", 20)
    bank.line.close()
    with pytest.raises(CommandError, match="cannot be reached: Connection refused"):
        trust()
