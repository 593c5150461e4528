import dataclasses

import pytest

from calendars.actions import ACTIONS
from execution.steps.errors import StepError
from execution.tables import ReadOptions


def load(bench, content, **more):
    (bench.folder / "in-2027-01-05.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return bench.perform("import", source="erp", table="prices", file="in-{{ date }}.csv", **more)


def test_new_and_changed_rows_are_counted_and_a_bad_file_changes_nothing(bench):
    load(bench, "item,price\nA,1.5\nB,2.5\n")
    message = load(bench, "item,price\nA,1.5\nB,3.5\nC,N/A\n", mode="update", key="item")
    assert message == "Rows of in-2027-01-05.csv for prices: 3 read, 1 new, 1 changed, 1 unchanged."
    assert bench.job.counters == {"read": 3, "new": 1, "changed": 1, "unchanged": 1, "removed": 0}
    with pytest.raises(StepError, match=r"was not imported\. In line 3"):
        load(bench, "item,price\nD,1.5\nE,dear\n", mode="replace")
    assert bench.erp(query="select * from prices") == [("A", 1.5), ("B", 3.5), ("C", None)]


@pytest.mark.parametrize(
    ("content", "setting", "value", "row"),
    [
        ("item;price\nA;1,234\n", "decimal", ",", ("A", 1.234)),
        ("item,day\nA,03/04/2027\n", "date_order", "mdy", ("A", "2027-03-04")),
        ("item;price\nGröße;1,5\n".encode("cp1252"), "encoding", "windows-1252", ("Größe", 1.5)),
    ],
)
def test_an_ambiguous_file_names_the_setting_that_decides_it(bench, content, setting, value, row):
    with pytest.raises(StepError, match=f"setting {setting}"):
        load(bench, content)
    load(bench, content, **{setting: value})
    assert bench.erp(query="select * from prices") == [row]


def test_the_form_offers_every_setting_that_a_message_may_name(bench):
    assert set(ACTIONS["import"].more) == {field.name for field in dataclasses.fields(ReadOptions)}
    settings = {"header_row": 1, "footer_rows": 0, "text_columns": "item", "skip_columns": "note", "first_year": 1930}
    load(bench, "item\tnote\tday\n1.10\tx\t13.04.55\n", separator="\t", timezone="UTC", **settings)
    assert bench.erp(query="select * from prices") == [("1.10", "1955-04-13")]
    refusal = bench.refusal("import", source="erp", table="t", file="f", mode="update", encoding="x", timezone="Mars")
    assert all(cause in refusal for cause in ("needs a key", "is not known", "no time zone"))


def test_both_files_of_the_european_central_bank_need_no_settings(bench, shared):
    rates = {"source": "erp", "table": "rates", "mode": "update", "key": "Date"}
    bench.perform("import", file=str(shared / "data/eurofxref-hist.zip"), **rates)
    assert bench.job.counters["new"] == 6983
    bench.perform("import", file=str(shared / "data/eurofxref.csv"), **rates)
    assert bench.job.counters["unchanged"] == 1
    assert bench.erp(query="select USD, BGN from rates where Date = '1999-01-04'") == [(1.1789, None)]
