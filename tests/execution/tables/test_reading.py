import io
import zipfile
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pytest

from execution.tables import TableError, limits, read_table

TABLE = [
    ("Code", "Name", "Day", "Amount", "Paid"),
    ("007", "Müller\nSöhne", date(2027, 4, 3), Decimal("1234.5"), True),
    ("120", "N/A", date(2027, 4, 13), None, False),
]
CLEAN = 'Code,Name,Day,Amount,Paid\n007,"Müller\nSöhne",2027-04-03,1234.5,true\n120,N/A,2027-04-13,N/A,false\n'
GERMAN = (
    'Code;Name;Day;Amount;Paid\r\n007;"Müller\nSöhne";03.04.2027;1.234,50 €;WAHR\r\n120;N/A;13.04.27;#NV;FALSCH\r\n'
)
US = 'Code,Name,Day,Amount,Paid\r\n="007","Müller\nSöhne",4/3/2027,"$1,234.50 ",TRUE\r\n120,N/A,4/13/2027,,FALSE\r\n'
SAVED = {
    "clean": CLEAN,
    "german": GERMAN,
    "us": US,
    "utf-8 mark": GERMAN.encode("utf-8-sig"),
    "tabs": GERMAN.replace(";", "\t"),
    "sep line": "sep=;\r\n" + GERMAN,
    "padded title": "Umsatz, netto;;;;\r\n;;;;\r\n" + GERMAN + ";;;;\r\n",
    "bare title": "Sales\n" + CLEAN,
    "title with commas": "Sales, net, by day, April\n" + CLEAN,
    "header again": CLEAN.replace("\n120", "\nCode,Name,Day,Amount,Paid\n120"),
    "export details": "Exported,2027-05-01\nBy,sales1\n\n" + CLEAN,
    "account details": "Statement;April\r\n\r\nOwner;Ode AG\r\nOpening;5,10;EUR\r\nClosing;7,25;EUR\r\n\r\n" + GERMAN,
    "account details in a workbook": [["Statement", "April"], [], ["Balance", 5.1, "EUR"], [], *TABLE],
    "column groups": "Customer,,Sale,,\n" + CLEAN,
    "empty rows": "\n" + US.replace("\r\n", "\r\n  \r\n"),
    "old mac": US.replace("\r\n", "\r"),
    "trailing separator": GERMAN.replace("\r\n", ";\r\n"),
    "separate accents": CLEAN.replace("ü", "u\u0308"),
    "workbook": TABLE,
    "workbook with title and margin": [["Sales"], [], *([None, *row] for row in TABLE)],
}


def zipped(**members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name.replace("_", "."), content)
    return buffer.getvalue()


@pytest.mark.parametrize("content", SAVED.values(), ids=SAVED)
def test_a_file_as_users_save_it_reads_like_a_clean_one(read, content):
    assert read(content) == TABLE


def test_a_title_is_also_passed_over_above_a_table_of_texts(read):
    table = [("Name", "City"), ("Ann", "Bonn"), ("Bo", "Ulm")]
    text = "Name,City\nAnn,Bonn\nBo,Ulm\n"
    for content in ([["Customers"], *table], "Customers,\n" + text, "Customers\n" + text.replace(",", ";")):
        assert read(content) == table


@pytest.mark.parametrize("encoding", ["utf-8-sig", "latin-1", "cp850", "utf-16-be"])
def test_an_encoding_has_the_name_by_which_it_is_written(read, encoding):
    assert read("Größe\nx\n".encode(encoding), encoding=encoding) == [("Größe",), ("x",)]


def test_a_file_said_to_be_latin_1_keeps_its_euro_signs(read):
    assert read("a;b\nx;5,50 €\n".encode("cp1252"), encoding="latin-1")[1] == ("x", Decimal("5.5"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("settings", [{}, {"encoding": "windows-1252"}])
def test_a_file_that_shows_its_encoding_is_read_in_that(read, encoding, settings):
    assert read("ab\tc\nö\t2\n".encode(encoding), **settings) == [("ab", "c"), ("ö", 2)]


def test_the_banks_daily_file_needs_no_settings(read, outside_data):
    names, row = read(outside_data / "eurofxref.csv")
    assert len(names) == 30
    assert row[:4] == (date(2026, 4, 13), Decimal("1.1684"), Decimal("186.75"), Decimal("24.378"))


def test_an_archive_with_one_table_is_read(read, save):
    assert read(zipped(a_CSV=GERMAN, readme_txt="x", **{"mac/_a_csv": "x"})) == TABLE
    assert read(zipped(a_xlsx=save(TABLE).read_bytes())) == TABLE


@pytest.mark.parametrize(
    ("content", "named", "settings", "last"),
    [
        ("a;b\nx;7\ny;1,234\n", ["line 3", '"1,234"', '"b"'], {"decimal": ","}, ("y", Decimal("1.234"))),
        ('a,b\nx,"1,234"\n', ["line 2", '"1,234"'], {"decimal": "."}, ("x", 1234)),
        ("a;b\nx;1.234\n", ["line 2", '"1.234"'], {"decimal": ","}, ("x", 1234)),
        ("a\n03/04/2027\n", ["line 2", '"03/04/2027"'], {"date_order": "mdy"}, (date(2027, 3, 4),)),
        ("a\n01-01-02\n03-04-99\n", ["line 3", '"03-04-99"'], {"date_order": "dmy"}, (date(1999, 4, 3),)),
        ("a\n03.04.55\n", ["line 2", '"03.04.55"'], {"first_year": 1930}, (date(1955, 4, 3),)),
        ("a\nx\nMüller\n".encode("cp1252"), ["line 3", "M\\xfcller"], {"encoding": "windows-1252"}, ("Müller",)),
        ("a,b\nx,-1.250\ny,-80\nz,2.400\n", ["line 2", '"-1.250"'], {"decimal": ","}, ("z", 2400)),
        ('"a","b"\n"x","3.100"\n', ["line 2", '"3.100"'], {"decimal": "."}, ("x", Decimal("3.1"))),
        ("a;b, c\nx;1,5\n", ["Line 1", "a;b, c"], {"separator": ";"}, ("x", Decimal("1.5"))),
        ("a,1.5\nx,2\n", ["Line 1", '"1.5"'], {"header_row": 1}, ("x", 2)),
        ("By,sales1\n\na,b\nx,2\n", ["line 1", "line 3"], {"header_row": 3}, ("x", 2)),
        ("Codes\n\na\n2\n", ["line 1", "line 3"], {"header_row": 3}, (2,)),
        ("Sales, April\na,b\nx,1\ny,2\n", ["line 1", "line 2"], {"header_row": 2}, ("y", 2)),
        ("Codes\na\n1\n2\n", ["line 1", "line 2"], {"header_row": 2}, (2,)),
        ("Name\nSmith, Jo\nMiller, Al\n", ["Line 2"], {"separator": ";"}, ("Miller, Al",)),
        ("a,b,c\nx,2,5%\nTotal,N/A,5%\n", ["Line 3", '"Total"'], {"footer_rows": 1}, ("x", 2, "5%")),
        ([["a", "b"], ["x", 2], ["Total", 2], ["Printed"]], ["Line 3", "to 2"], {"footer_rows": 2}, ("x", 2)),
        ([["a", "b"], ["x", 2], [], ["Printed by sales1"]], ["Line 4", "to 1"], {"footer_rows": 1}, ("x", 2)),
        ("a,b\nx,2\nSumme,2\n", ["Line 3", '"Summe"'], {"footer_rows": 1}, ("x", 2)),
        ("a,b\nx,2\nTotal,2\n", ["Line 3", '"Total"'], {"footer_rows": 0}, ("Total", 2)),
        ("a\n1.5\n2.5\nabout 3\n", ["line 4", '"about 3"'], {"text_columns": ["A"]}, ("about 3",)),
    ],
)
def test_what_is_ambiguous_is_named_with_the_setting_that_decides_it(read, refusal, content, named, settings, last):
    message = refusal(content)
    assert [part for part in [*named, *settings] if part not in message] == []
    assert read(content, **settings)[-1] == last


@pytest.mark.parametrize(
    ("content", "first"),
    [
        ("a;b\nx;1,234\n" + "x;1\n" * 2000 + "y;0,5\n", ("x", Decimal("1.234"))),
        ("a;b\n1.234;0,5\n", (1234, Decimal("0.5"))),
        ("a,b\nx,1.234\ny,0.125\n", ("x", Decimal("1.234"))),
        ("a,b\n03/04/2027,13/04/2027\n", (date(2027, 4, 3), date(2027, 4, 13))),
        ("a\n04/04/2027\n", (date(2027, 4, 4),)),
        ("Betrag\n1,5\n2,25\n", (Decimal("1.5"),)),
        ("Name\nSmith, Jo\nMiller\nJones\n", ("Smith, Jo",)),
        ("City,Code\nLondon,SW1\nBonn,53111\nUlm,89073\n", ("London", "SW1")),
        ("Name,2026,2027\nx,1,2\n", ("x", 1, 2)),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_the_rest_of_the_column_or_file_decides(read, content, first):
    assert read(content)[1] == first


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a;b;c\n1,234;0.5;0,5\n", "more than one meaning"),
        ("a;b\nx;1.5\ny;2,5\n", 'line 3, column "b", the value "2,5" is spelled in another way than "1.5" in line 2'),
        ("a\n13/04/2027\n04/13/2027\n", "spelled in another way"),
        ("a\n2027-01-01\n2027-01-02\n2027-02-31\n", '"2027-02-31" does not go with the dates'),
        ("a\n1\n2\n#DIV/0!\n", "does not go with the numbers"),
        ('a,b,c\n"x\ny",2,3\n1,2\n', 'Line 4, which begins with "1", ends before the column "c"'),
        ("a,b\n1,2\n1,2,3\n", 'Line 3 has the value "3" in column 3'),
        ([["a", "b"], [1, 2], [5, 6, "y", "z"], [3, 4]], 'Line 3 has the value "z" in column 4'),
        ("a,b,\n1,2,\n3,4,50,\n", 'Line 3 has the value "50" in column 3'),
        ("a,b,\n3,4,50\n1,2\n", 'Line 2 has the value "50" in column 3'),
        (",a\n0,x\n", "in column 1, for which the header in line 1 has no name"),
        ('a,b\n1,"x\n2,y\n', "In line 2, a quoted cell is never closed"),
        ("", "The file is empty"),
        (b"a\n" + b"x\n" * 50_000 + b"\xff\n", "In line 50002, the bytes"),
        (b"\xd0\xcf\x11\xe0....", "old XLS workbook"),
        (zipped(a_csv="a", b_csv="b"), 'holds "a.csv", "b.csv"'),
        (zipped(a_csv=CLEAN)[:-30], "damaged"),
        (zipped(a_xlsx=zipped(b_csv="x")), "damaged or is not an XLSX file"),
        ([["a", "b"], [1, "=A2*2"]], "B2 in line 2 holds a formula that has never been calculated"),
        ("a," * 1001, "at most 1,000"),
        ("a,b\n1," + "x" * 131_073, "line 2 is longer than 131,072"),
        ("a,b\n" + "x" * 4_100_000, "Line 2 is longer than 4,000,000"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "file",
)
def test_a_faulty_file_is_refused_with_the_place_and_the_cause(refusal, content, message):
    assert message in refusal(content)


def test_files_past_the_size_limits_are_refused(refusal, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", limits.MIB)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 2 * limits.MIB)
    assert "has more than 1 MiB" in refusal("a\n" * limits.MIB)
    assert "unpacks to more than 2 MiB" in refusal(zipped(a_csv="ab\n" * limits.MIB))


def test_a_missing_file_or_a_folder_is_named(tmp_path):
    with pytest.raises(TableError, match=r"absent\.csv does not exist"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(TableError, match="is a folder"):
        read_table(tmp_path)


@pytest.mark.parametrize("settings", [{"date_order": "dym"}, {"encoding": "x"}, {"header_row": 0}, {"header_row": 9}])
def test_wrong_settings_are_named(refusal, settings):
    assert next(iter(settings)) in refusal("a\n1\n", **settings)


def test_notes_are_passed_over_but_two_tables_need_the_setting_sheet(read, refusal):
    book = openpyxl.Workbook()
    book.active.append(["Read this first"])
    book.create_sheet("May").append(["a", "b"])
    assert read(book) == [("a", "b")]
    book.create_sheet("June").append(["c", "d"])
    assert 'setting sheet to "May" or "June"' in refusal(book)
    assert read(book, sheet="june") == read(book, sheet="3") == [("c", "d")]
    assert 'no sheet "July"' in refusal(book, sheet="July")


def test_a_workbooks_cells_are_read_as_excel_shows_them(read):
    book = openpyxl.Workbook()
    book.active.append(["Code", "Sum", "At", "Blank"])
    book.active.append([1067, 1.1 * 3, datetime(2027, 1, 5, 8, 30)])
    book.active["A2"].number_format = book.active["D2"].number_format = "00000"
    assert read(book)[1] == ("01067", Decimal("3.3"), datetime(2027, 1, 5, 8, 30), None)


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ('name,address\nAnna,"Street 1\nBerlin"\nMiller and Sons Ltd,\n', 2),
        ("name,city\nAnna,Bonn\nname,city\nMiller and Sons Ltd,\n", 2),
        ("name,city\r\r\nAnna,Bonn\r\r\nBo,Ulm\r\r\nMiller and Sons Ltd,\r\r\n", 3),
        ("name,zip\r\r\nAnna,\r\r\nAl,unknown\r\r\nBo,12345\r\r\n", 3),
        ('name,size\nA,"x\ny"\nB,XL\nC,42\n', 3),
        ('name,"net\namount"\nA,open\nB,42\n', 2),
    ],
)
def test_a_line_break_in_a_cell_or_after_every_row_sets_nothing_apart(read, content, rows):
    assert len(read(content)) == 1 + rows


@pytest.mark.parametrize("above", ["name,city\n\nAnna,Bonn\n", "name,city\n\nAnna,Bonn\n\nBo,Ulm\n\n"])
def test_a_note_is_still_found_among_spaced_rows(refusal, above):
    assert "a note below the table" in refusal(above + "\nAll prices are net,\n")
