from datetime import date
from decimal import Decimal

import pytest

from execution.tables import TableError

RENT, SALE = (date(2027, 3, 15), "Rent", Decimal("-900.5")), (date(2027, 3, 16), "Sale", Decimal("40.25"))
NAMES = ["Day", "Text", "Amount"]
TABLE = [tuple(NAMES), RENT, SALE]
ROWS = "15.03.2027;Rent;-900,50\n16.03.2027;Sale;40,25\n"


def test_a_name_that_comes_again_gets_a_number(read):
    assert read("Sum;Unit;unit_2;UNIT;Unit\n1;a;b;c;d\n") == [
        ("Sum", "Unit", "unit_2", "UNIT_3", "Unit_4"),
        (1, "a", "b", "c", "d"),
    ]


@pytest.mark.parametrize(
    ("content", "names", "last"),
    [
        ("a;b;\n1;2;H\n3;4;S\n", ("a", "b", "column_3"), (3, 4, "S")),
        ("a;b;\n" + "1;2;\n" * 200 + "3;4;late\n", ("a", "b", "column_3"), (3, 4, "late")),
        ("a;b;;\n1;2;H;\n3;4;S;\n", ("a", "b", "column_3"), (3, 4, "S")),
        (",a,b\n0,x,y\n1,v,w\n", ("column_1", "a", "b"), (1, "v", "w")),
        ([["a", "b"], [1, 2], [3, 4, "S"]], ("a", "b", "column_3"), (3, 4, "S")),
        ("a;b;\n1;2;\n3;4\n", ("a", "b"), (3, 4)),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_a_column_without_a_name_is_read_if_it_has_values(read, content, names, last):
    rows = read(content)
    assert (rows[0], rows[-1]) == (names, last)


def test_values_past_the_end_of_a_header_need_the_setting_columns(read, refusal):
    content = "Day;Text\n" + ROWS
    assert "name all columns in the setting columns" in refusal(content)
    assert read(content, columns=NAMES) == TABLE


@pytest.mark.parametrize("content", [ROWS, [RENT, SALE], [[], [None, *RENT], [None, *SALE]]], ids=["csv", "xlsx", "C2"])
def test_a_file_without_a_header_loses_no_row(read, refusal, content):
    advice = "set header_row to 0, and list the names in the setting columns"
    assert advice in refusal(content)
    assert advice in refusal(content, columns=NAMES)
    assert advice in refusal(content, header_row=1 if content[0] else 2)
    assert read(content, header_row=0, columns=NAMES) == TABLE


def test_the_very_names_of_the_columns_are_never_data(read):
    assert read("DAY;Text;amount\n" + ROWS, header_row=0, columns=NAMES) == TABLE


def test_a_short_row_is_told_how_to_keep_it(read, refusal):
    assert "If it is data, add a separator for each empty cell" in refusal("Name,City\nAnn,Ulm\nBo\nCy,Bonn\n")


def test_an_empty_first_column_keeps_its_place(read):
    assert read(";x;1\n;y;2\n", header_row=0, columns=["a", "b", "c"])[1] == (None, "x", 1)


def test_a_first_row_of_texts_is_not_dropped_unasked_for_the_setting_columns(read, refusal):
    content, columns = "Ann,Bonn\nBo,Ulm\n", ["name", "city"]
    assert "header_row to 0 if it is data, or to 1" in refusal(content, columns=columns)
    assert read(content, columns=columns, header_row=0)[1:] == [("Ann", "Bonn"), ("Bo", "Ulm")]
    assert read(content, columns=columns, header_row=1)[1:] == [("Bo", "Ulm")]


@pytest.mark.parametrize(
    ("above", "settings"), [("Tag;Zweck;Betrag\n", {}), ("Bank\n\nDay;Text;Text\n", {}), ("Bank\n", {"header_row": 1})]
)
def test_the_setting_columns_replaces_the_names_of_the_header(read, above, settings):
    assert read(above + ROWS, columns=NAMES, **settings) == TABLE


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        (["Day:date"], 'names 1 of the columns, but the header in line 1 has "Day", "Text", "Amount"'),
        (["Day", "Amount", "Text"], 'has "Text" where the setting columns has "Amount"'),
        ([*NAMES, "More"], 'ends before the column "More"'),
    ],
)
def test_columns_that_do_not_fit_the_file_are_refused(refusal, columns, cause):
    assert cause in refusal("Day;Text;Amount\n" + ROWS, columns=columns)


@pytest.mark.parametrize(
    "content",
    [
        'Day;Text;Amount\n"Booked items"\n' + ROWS,
        "Day;Text;Amount\nBooked;;\n" + ROWS,
        "Day;Text;Amount\n" + ROWS.replace("\n16", "\nPending\n16"),
        [NAMES, ["Booked"], RENT, ["Pending"], SALE],
    ],
    ids=["short", "padded", "further down", "workbook"],
)
def test_headings_of_sections_are_left_out_once_that_is_asked_for(read, refusal, content):
    assert "set the setting skip_headings to true" in refusal(content)
    assert read(content, skip_headings=True) == TABLE


def test_a_line_that_was_cut_short_is_no_heading(refusal):
    assert "ends before the column" in refusal(f"Day;Text;Amount\n{ROWS}17.03.2027\n", skip_headings=True)


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("Item;Unit;Stock\nPen;box;1\nInk;jar;5\n\nDay;Text;Amount;More\n" + ROWS.replace("\n", ";x\n"), 5),
        ("By;sales;\nDay;Text;Amount\n" + ROWS, 2),
        ([["Statement", "April"], ["Balance", 5.1, "EUR"], [], NAMES, RENT, SALE], 4),
    ],
    ids=["two tables", "one name short", "details as wide as the table"],
)
def test_lines_above_a_header_that_may_be_a_table_are_asked_about(read, refusal, content, line):
    assert f"Both line 1 and line {line} look like the header" in refusal(content)
    assert [row[:3] for row in read(content, header_row=line)] == TABLE


@pytest.mark.parametrize(
    "content",
    [
        "\ufeffid,qty\r\n1,5\r\n\ufeffid,qty\r\n2,7\r\n",
        '\ufeff"id";"qty"\r\n1;5\r\n\ufeff"id";"qty"\r\n2;7\r\n',
        "sep=;\nid;qty\n1;5\nsep=;\nid;qty\n2;7\n",
        "id,qty\r\n1,5\r\n\x1aid,qty\r\n2,7\r\n\x1a",
        "id,qty\r\n1,5\r\n2,7\x1a",
        "id,qty\n1,5\nID, Qty\n2,7\n",
        "id,qty\r\n--,---\r\n1,5\r\n2,7\r\n",
        " id | qty\n----+-----\n  1 |   5\n  2 |   7\n",
    ],
)
def test_the_seams_of_joined_files_and_the_line_below_a_header_are_no_data(read, content):
    assert read(content) == [("id", "qty"), (1, 5), (2, 7)]


@pytest.mark.parametrize(
    "content",
    [
        "id,net,tax\n1,100,19\nid,tax,net\n2,38,200\n",
        "id,net\n1,100\nid,amount\n2,200\n",
        "code,name,town\nA,Abel,Linz\nCODE,NAME,CITY\nB,Berg,Graz\n",
        "code,name\nA,Abel\nname,code\nBerg,B\n",
        "id,net\n1,100\nnr,betrag\n2,200\n",
        "item,price,stock\nTea,2,5\nnr,kunde,ort\n1,Meier,Bonn\n",
        "id,name,qty\n1,Anna,5\nnr,kunde,menge\n2,Carl,7\n",
        "name,amount\nAnna,5\nname,total\nCarl,7\n",
        "name,city,country\nAnna,Linz,AT\nname,town,land\nCarl,Graz,AT\n",
        "name,city,country\nAnna,Linz,AT\nnames,cities,country\nCarl,Graz,AT\n",
    ],
)
def test_a_second_header_that_differs_is_refused_unless_every_row_is_asked_for(read, content):
    with pytest.raises(TableError, match="Line 3 looks like a second header, and differs from that in line 1"):
        read(content)
    assert len(read(content, footer_rows=0)) == 4


@pytest.mark.parametrize("row", ["open,open,open", "A7,none,3", "A7,2,3"])
def test_words_among_numbers_are_no_header_if_they_are_the_same_or_stand_beside_a_number(read, row):
    assert len(read(f"id,net,qty\n1,100,4\n{row}\n2,200,5\n")) == 4


def test_a_row_of_words_that_is_no_header_loads_as_the_message_advises(read, refusal):
    content = "item,price,stock\nTea,2.50,5\nMilk,1.05,7\nCoffee,on request,sold out\n"
    assert refusal(content).endswith('If the line is data, name "price", "stock" in the setting text_columns.')
    assert read(content, text_columns=["price", "stock"])[-1] == ("Coffee", "on request", "sold out")


def test_codes_that_get_letters_in_the_same_row_are_no_header(read):
    assert read("zip,house\n1010,12\nSW1A,12a\n")[-1] == ("SW1A", "12a")


def test_a_second_header_may_have_underscores_for_spaces(read):
    assert read("first name,qty\nAnna,5\nFIRST_NAME,QTY\nCarl,7\n")[1:] == [("Anna", 5), ("Carl", 7)]


@pytest.mark.parametrize("content", ["item,type\nBolt,part\nNut,Item\n", "from,to,km\nA,B,3\nto,from,5\n"])
def test_a_row_may_hold_a_word_of_the_header(read, content):
    assert len(read(content)) == 3


def test_a_first_row_of_marks_for_no_value_is_data(read):
    assert read("id,qty\n-,--\n2,7\n") == [("id", "qty"), (None, None), (2, 7)]
