import os
import subprocess
import sys
import tracemalloc
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from uuid import UUID
from zoneinfo import ZoneInfo

import openpyxl
import pytest

from execution.tables import FORMATS, CsvOptions, TableError, limits, write_table

FORMULAS = ["=1+1", "+cmd|' /C calc'!A0", "-2+A3", "@SUM(A1)", "{=1+1}", "'=quoted"]


@pytest.fixture
def path(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out" / "list.xlsx"


def xlsx_cells(path, values):
    write_table(path, "xlsx", ["a"], [(value,) for value in values])
    return [row[0] for row in openpyxl.load_workbook(path).active.iter_rows(min_row=2)]


def test_csv_has_one_header_row_even_with_no_rows(path):
    assert write_table(path, "csv", ["Größe", "b"], [], title="Sales") == 0
    assert path.read_bytes() == "Größe,b\r\n".encode()


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (None, ""),
        (-5, "-5"),
        (-0.1, "-0.1"),
        (Decimal("-1E+3"), "-1000"),
        (Decimal("1.50"), "1.50"),
        (True, "true"),
        (date(2027, 1, 5), "2027-01-05"),
        (datetime(2027, 1, 5, 8, 0, 0, 250), "2027-01-05 08:00:00.000250"),
        (datetime(2027, 1, 5, 8, tzinfo=UTC), "2027-01-05 08:00:00+00:00"),
        (time(8, 30), "08:30:00"),
        (timedelta(days=1, hours=2), "26:00:00"),
        (timedelta(minutes=-90), "-1:30:00"),
        (memoryview(b"\x00\xff"), "\\x00ff"),
        (UUID(int=1), "00000000-0000-0000-0000-000000000001"),
        ({"a": ["ü"]}, '"{""a"": [""ü""]}"'),
        ("a,\nb", '"a,\nb"'),
        ("\t=1", "'\t=1"),
        ("\r=1", '"\'\r=1"'),
        *[(formula, "'" + formula) for formula in FORMULAS if formula[0] != "{"],
    ],
)
def test_csv_spells_each_type_and_keeps_formulas_as_text(path, value, text):
    write_table(path, "csv", ["=a", "b"], [(value, 1)])
    assert path.read_bytes().decode() == f"'=a,b\r\n{text},1\r\n"


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-8-sig", "utf-16"])
def test_csv_can_be_written_the_german_way(path, encoding):
    options = CsvOptions(separator=";", decimal=",", encoding=encoding)
    write_table(path, "csv", ["a", "b"], [("Dr. Müller", Decimal("-1.5"))], options=options)
    assert path.read_bytes() == "a;b\r\nDr. Müller;-1,5\r\n".encode(encoding)


def test_a_character_that_the_encoding_lacks_is_an_error_that_names_its_row(path):
    with pytest.raises(TableError, match=r"Row 2 .*Ł.*setting encoding"):
        write_table(path, "csv", ["a"], [("x",), ("Łódź",)], options=CsvOptions(encoding="windows-1252"))


@pytest.mark.parametrize("settings", [{"separator": ";;"}, {"decimal": "x"}, {"encoding": "hex"}])
def test_wrong_csv_settings_are_refused(settings):
    with pytest.raises(TableError, match=next(iter(settings))):
        CsvOptions(**settings)


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_what_was_written_is_read_back(path, read, format):
    moment = datetime(2027, 1, 5, 8, 30, tzinfo=timezone(timedelta(hours=1)))
    texts = [*FORMULAS, "Łódź 東京 😀", "a\r\nb", "bell\x07", "_x000D_", "<r><t>x</t></r>", "<r>&</r>", "007"]
    rows = [(text, -7, Decimal("-1.234"), date(2027, 3, 4), moment, time(8, 30), True, None) for text in texts]
    write_table(path, format, "abcdefgh", rows)
    assert read(path, decimal=".")[1:] == rows


@pytest.mark.parametrize("format", FORMATS)
def test_a_failure_leaves_the_older_file_and_nothing_else(path, format):
    def rows():
        yield from [(1,)] * 500
        raise ConnectionRefusedError

    path.write_text("older")
    with pytest.raises(ConnectionRefusedError):
        write_table(path, format, ["a"], rows())
    assert list(path.parent.iterdir()) == [path]
    assert path.read_text() == "older"


def test_a_new_file_follows_the_umask_and_a_replaced_one_keeps_its_mode(path):
    before = os.umask(0o027)
    try:
        write_table(path, "csv", ["a"], [])
    finally:
        os.umask(before)
    assert path.stat().st_mode & 0o777 == 0o640
    path.chmod(0o600)
    write_table(path, "csv", ["a"], [])
    assert path.stat().st_mode & 0o777 == 0o600


def test_a_wrong_place_format_or_row_is_named(path):
    with pytest.raises(TableError, match="folder does not exist"):
        write_table(path / "x.csv", "csv", ["a"], [])
    with pytest.raises(TableError, match="a folder or a device"):
        write_table(path.parent, "csv", ["a"], [])
    with pytest.raises(TableError, match="Choose csv, xlsx or pdf"):
        write_table(path, "xls", ["a"], [])
    with pytest.raises(TableError, match="Row 1 has 2 values"):
        write_table(path, "csv", ["a"], [(1, 2)])


def test_aware_times_are_moved_to_the_given_zone(path):
    write_table(path, "csv", ["a"], [(datetime(2027, 7, 1, 8, tzinfo=UTC),)], timezone=ZoneInfo("Europe/Berlin"))
    assert "2027-07-01 10:00:00+02:00" in path.read_text()


def test_xlsx_keeps_formulas_as_text(path):
    assert [(cell.value, cell.data_type) for cell in xlsx_cells(path, FORMULAS)] == [(f, "s") for f in FORMULAS]


def test_xlsx_keeps_numbers_and_times_as_such(path):
    values = [-5, 10**15 - 1, 0.3, 1e-7, False, datetime(2027, 1, 5, 8, 30), time(8), timedelta(hours=26)]
    assert [cell.value for cell in xlsx_cells(path, values)] == values
    (amount,) = xlsx_cells(path, [Decimal("-1.50")])
    assert (amount.value, amount.number_format) == (-1.5, "0.00")


def test_what_excel_cannot_hold_is_text(path):
    values = [1234567890123456, float("inf"), Decimal("NaN"), date(1899, 1, 1)]
    assert [cell.value for cell in xlsx_cells(path, values)] == list(map(str, values))


@pytest.mark.parametrize("text", ["x" * 32768, "😀" * 16384], ids=["letters", "pairs"])
def test_a_text_too_long_for_xlsx_is_refused(path, text):
    assert xlsx_cells(path, [text[1:]])[0].value == text[1:]
    with pytest.raises(TableError, match=r'Row 1, column "a", is longer than the 32,767'):
        xlsx_cells(path, [text])


def test_half_a_character_is_refused_in_xlsx_with_its_row(path):
    with pytest.raises(TableError, match=r'Row 2, column "a", holds U\+D800'):
        xlsx_cells(path, ["x", "\ud800", "y", "z"])


def test_rows_past_a_sheets_end_go_on_in_the_next(path, monkeypatch):
    monkeypatch.setattr(limits, "XLSX_SHEET_ROWS", 3)
    assert write_table(path, "xlsx", ["a"], [(n,) for n in range(4)], title="Sales 1/2") == 4
    assert {sheet.title: [row[0] for row in sheet.values] for sheet in openpyxl.load_workbook(path)} == {
        "Sales 1 2": ["a", 0, 1],
        "Sales 1 2 (2)": ["a", 2, 3],
    }


@pytest.mark.parametrize("format", ["csv", "xlsx"])
def test_memory_does_not_grow_with_the_rows(path, format):
    write_table(path, format, ["a"], [])
    tracemalloc.start()
    try:
        write_table(path, format, ["a"], ((f"{n:2000}",) for n in range(4000)))
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


def test_importing_needs_neither_settings_nor_the_heavy_libraries():
    code = "import sys, execution.tables; print({'fpdf', 'openpyxl', 'xlsxwriter'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], env={}, text=True) == "set()\n"
