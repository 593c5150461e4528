import io
import json

import pytest
from django.core.management import call_command

from execution.models.access import AuditRecord
from execution.status.deploying.masking import masked
from tests.installation import command, nightly


@pytest.fixture
def apply(desk, tmp_path):
    def printed(*options, **sections):
        (file := tmp_path / "calendar.json").write_text(json.dumps(sections))
        call_command("apply", str(file), *options, stdout=(output := io.StringIO()))
        return output.getvalue().splitlines()

    return printed


def by_hand(code, run, **more):
    return {"code": code, "steps": [command(run) | {"name": "Post"}], **more}


def test_it_prints_each_changed_field(apply):
    apply(locks=[{"code": "erp"}], entries=[by_hand("a", "cd in\nls"), by_hand("b", "ls")])
    changed = {
        "site": {"alert_to": ["ops@example.org"]},
        "locks": [{"code": "erp", "at_once": 3}],
        "entries": [by_hand("a", "cd in\nTOKEN=s3cret ls \x1b[2J", name="Stock")],
    }
    assert apply("--prune", "--dry-run", **changed) == [
        "changed locks erp",
        "        At once: 1 → 3",
        "changed site",
        "        Alert address: Not set → ops@example.org",
        "changed entries a (it has no schedule, so it runs only when it is started)",
        "        Name: Not set → Stock",
        "        Step “Post”, Command:",
        "            cd in",
        "          - ls",
        "          + TOKEN=******** ls \\x1b[2J",
        "deleted entries b",
        "0 added, 3 changed, 0 unchanged, 1 deleted. This was a dry run, so nothing was stored.",
    ]


def test_many_new_entries_take_few_lines_and_the_reason_is_recorded(apply):
    lines = apply("--reason", "Go-live", entries=[nightly(f"e{number:03}") for number in range(300)])
    assert lines[50:52] == ["added   250 more", "The next week, up to Mon 11 Jan 2027:"]
    assert lines[52].startswith("  e000, e001, e002, e003, e004 and 295 more: 8 slots are added")
    assert len(lines) == 55
    assert AuditRecord.objects.get(kind="Calendar file").changes[0] == ["Reason", "", "Go-live"]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("https://erp:pw@example.org/?api_key=abc&day=1", "https://erp:********@example.org/?api_key=********&day=1"),
        ("Authorization: Bearer abc", "Authorization: Bearer ********"),
        ("Authorization: Bearer {{ secrets.ERP }}", "Authorization: Bearer {{ secrets.ERP }}"),
        ("PGPASSWORD='a b' psql", "PGPASSWORD=******** psql"),
        ('PGPASSWORD="$ERP" psql', 'PGPASSWORD="$ERP" psql'),
    ],
)
def test_credentials_are_masked(text, shown):
    assert masked(text) == shown
