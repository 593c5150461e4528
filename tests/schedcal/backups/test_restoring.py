import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from schedcal.backups.contents import FORMAT, digest
from tests.installation import Installation, command, nightly, wait_for
from tests.reporting import SALES, make_sqlite

REPORT = {"action": "report", "with": {"report": "sales", "values": {"country": "Germany"}, "formats": ["csv"]}}


@pytest.fixture
def embedded(site, own_server):
    if own_server:
        pytest.skip("This is about the embedded database's file.")
    return site


def everything_in(folder):
    return {path: digest(path) for path in folder.rglob("*") if path.is_file()}


def test_a_backup_of_a_working_site_comes_back_in_a_new_folder_and_in_its_own(site, own_server, tmp_path):
    backup = tmp_path / "backups" / "one"
    (site.home / ".env").write_text(f"SCHEDCAL_SECRET_X=hunter2\nSCHEDCAL_SOURCE_ERP={make_sqlite(tmp_path / 'erp')}\n")
    (site.home / "known_hosts").write_text("bank ssh-ed25519 AAAA\n")
    entries = {"list": REPORT, "bad": command("false"), "long": command("sleep 100")}
    site.apply(*({"code": code, "steps": [step]} for code, step in entries.items()), reports=[SALES])
    engine = site.engine(env={"SCHEDCAL_STOP_GRACE": "1s"})
    site.python(
        "from execution.runs.starting import start, Actor\n"
        "for code in ('list', 'bad', 'long'): start(code, Actor.local())\n"
        "from django.contrib.sessions.backends.db import SessionStore\n"
        "SessionStore().create()\n"
        "from execution.access.tokens import issue, User\n"
        "for name in ('gone', 'kept'): issue(User.objects.create(username=name), Actor.local(), purpose=name)"
    )
    wait_for(lambda: [site.states(code) for code in entries] == [["succeeded"], ["failed"], ["running"]])
    site.manage("backup", backup)
    assert backup.stat().st_mode & 0o077 == 0
    assert json.loads((backup / "backup.json").read_text())["format"] == (3 if own_server else 2)
    key = (site.home / "secret.key").read_bytes()
    assert not any(b"hunter2" in path.read_bytes() or key in path.read_bytes() for path in everything_in(backup))
    assert "An engine is running" in site.manage("restore", backup, status=1).stderr
    engine.terminate()

    new = Installation(tmp_path / "new" / "home", own_server and own_server.fresh_url())
    new.home.parent.mkdir()
    for path in everything_in(backup):
        path.chmod(0o400)
    assert "tokens and feed links are as they were" in new.manage("restore", backup).stdout
    assert [len(each.sql("select 1 from django_session")) for each in (site, new)] == [1, 0]
    assert all(path.stat().st_mode & 0o200 for path in everything_in(new.home))
    assert {path.stat().st_mode & 0o777 for path in (new.home / "files").rglob("*")} == {0o770, 0o660}
    runs = {run["entry"]: run for run in new.runs()}
    assert [runs[code]["state"] for code in entries] == ["succeeded", "failed", "lost"]
    assert "backup" in runs["long"]["message"]
    assert Path(runs["list"]["files"][0]).is_relative_to(new.home)
    assert Path(runs["list"]["files"][0]).read_text().startswith("city,total")
    assert {path.name for path in new.home.glob("AppScheduleLog/*/*")} == {"bad.log", "long.log"}
    assert not (new.home / ".env").exists()
    assert (new.home / "known_hosts").read_text() == "bank ssh-ed25519 AAAA\n"
    assert "declare" in new.manage("nightrun", status=2).stderr

    engine.wait(20)
    site.apply(nightly("later"))
    settings = (site.home / ".env").read_text()
    logs = site.home / "AppScheduleLog"
    logs.symlink_to(logs.rename(tmp_path / "another-disk"))
    (saved,) = site.home.glob("files/lists/*/*/*.csv")
    saved.write_text("spoilt")
    shutil.copytree(saved.parent, saved.parent.with_name("later"))
    (site.home / ".restoring").mkdir()
    (site.home / "known_hosts").write_text("later\n")
    site.manage("token", "gone", "--revoke-all")
    site.manage("restore", backup)
    assert site.sql("select purpose from execution_token where revoked is null") == [("kept",)]
    assert [path.read_text()[:4] for path in site.home.glob("**/known_hosts")] == ["bank", "late"]
    assert logs.is_symlink()
    assert not (site.home / ".restoring").exists()
    assert [path.read_text()[:10] for path in site.home.glob("files/lists/*/*/*.csv")] == ["city,total"]
    assert [path.read_text() for path in site.home.glob("replaced-*/files/lists/*/*/*.csv")] == ["spoilt"] * 2
    assert not site.sql("select 1 from calendars_entry where code = 'later'")
    (kept,) = site.home.glob("replaced-*")
    if own_server:
        reading = ["pg_restore", "--file=-", "--table=calendars_entry", kept / "schedcal.dump"]
        assert "\tlater\t" in subprocess.check_output(reading, text=True)
    else:
        assert Installation(kept).sql("select 1 from calendars_entry where code = 'later'")
    assert (site.home / ".env").read_text() == settings

    shutil.rmtree(site.home / "files")
    site.manage("backup", tmp_path / "unmounted")
    assert json.loads((tmp_path / "unmounted" / "backup.json").read_text())["lists_without_files"] == 1


def test_a_damaged_or_newer_backup_is_refused_and_nothing_is_lost(embedded, tmp_path):
    site, good = embedded, tmp_path / "good"
    site.manage("backup", good)
    assert "new one" in site.manage("backup", good, status=1).stderr
    manifest = json.loads((good / "backup.json").read_text())

    def migrate_further(folder):
        Installation(folder).sql("insert into django_migrations values (999, 'execution', '9999_next', '2030-01-01')")
        files = {"schedcal.sqlite": digest(folder / "schedcal.sqlite")}
        (folder / "backup.json").write_text(json.dumps(manifest | {"files": files}))

    harms = {
        "not as it was written": lambda folder: (folder / "schedcal.sqlite").write_bytes(b"half"),
        "not finished": lambda folder: (folder / "backup.json").unlink(),
        "newer schedcal": lambda folder: (folder / "backup.json").write_text(json.dumps({"format": FORMAT + 1})),
        "Upgrade this one": migrate_further,
    }
    before = everything_in(site.home)
    for number, (message, harm) in enumerate(harms.items()):
        harm(folder := shutil.copytree(good, tmp_path / str(number)))
        assert message in site.manage("restore", folder, status=1).stderr
        assert everything_in(site.home) == before
    with closing(sqlite3.connect(site.home / "schedcal.sqlite")) as web_server:
        web_server.execute("select * from calendars_entry").fetchall()
        assert "has the database open" in site.manage("restore", good, status=1).stderr

    with closing(sqlite3.connect(site.home / "schedcal.sqlite")) as spoiler:
        spoiler.executescript(
            "create index spoilt on django_migrations (app); pragma writable_schema = on;"
            "update sqlite_master set sql = replace(sql, '(app)', '(name)') where name = 'spoilt'"
        )
    assert "missing from index" in site.manage("backup", tmp_path / "none", status=1).stderr
    (site.home / "schedcal.sqlite").write_bytes(b"no database" * 100)
    assert "No backup was made" in site.manage("backup", tmp_path / "none", status=1).stderr
    assert not (tmp_path / "none").exists()
    site.manage("restore", good)
    assert site.sql("select location from execution_switches") == [("restored",)]


def test_a_restore_beside_production_leaves_its_newer_lists_in_the_shared_folder(embedded, tmp_path):
    site, trial = embedded, Installation(tmp_path / "trial")
    (share := tmp_path / "share").mkdir()
    site.env |= {"SCHEDCAL_FILES": str(share), "SCHEDCAL_SOURCE_ERP": make_sqlite(tmp_path / "erp")}
    site.apply(nightly("list", REPORT), reports=[SALES])
    site.manage("backup", tmp_path / "backup")
    (saved,) = site.night()["list"]["files"]
    trial.manage("restore", tmp_path / "backup", env={"SCHEDCAL_FILES": str(share)})
    assert Path(saved).read_text().startswith("city,total")
