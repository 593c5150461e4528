from decimal import Decimal

import pytest

from execution.tables import ReadOptions, read_table

BOOKINGS = "No,Text,Amount\nR-1,Fee,$100.50\nR-2,Transfer,$250.00\n"


@pytest.mark.parametrize(
    ("content", "rows", "footer"),
    [
        (BOOKINGS + "All bookings,,$350.50\n", 2, 1),
        (BOOKINGS + ",,$350.50\n", 2, 1),
        (BOOKINGS + ",Yhteensä,$350.50\n", 2, 1),
        (BOOKINGS + "合計,2 items,$350.50\n", 2, 1),
        (BOOKINGS + ",,$350.51\n", 2, 1),
        (BOOKINGS + ",Net,$350.50\n,VAT,$66.60\n,Gross,$417.10\n", 2, 3),
        (BOOKINGS + "Saldo,,$350.50\nPrinted,,\n", 2, 2),
        ("No,Text,Amount\nR-1,Fee,5\nTotal of March,all,5\n", 1, 1),
        ("No,Text,Amount\nR-1,Fee,5\n,,5\n", 1, 1),
        ("Tag;Betrag;Kurs\n1.3.2027;1.000,00;1,1\n2.3.2027;-200,00;1,3\nZusammen;800,00;1,2\n", 2, 1),
        ("Day,Text,Amount\n2027-03-01,a,10.25\n2027-03-02,b,5.5\n2027-03-31,,15.75\n", 2, 1),
        ("Id,Count\n1,10\n2,20\nAll,30\n", 2, 1),
        ("Name,Count\n" + "x,3\n" * 500 + "Razem,1500\n", 500, 1),
        ("Text;Betrag\nMiete;900\nStrom;100\nI alt;1000\n", 2, 1),
        ("Text;Betrag\nMiete;10\nStrom;20\nEndsaldo;30\n", 2, 1),
        ("Text,Sum,Mean\nx,100.10,5\ny,200.20,6\nz,1.5,2\nToplam,301.80,4.3\n", 3, 1),
        ("Shop,Sales,Share\nx,200.00,0.2\ny,150.00,0.4\nz,50.00,0.3\nEvery shop,400.00,0.28\n", 3, 1),
        ("Year,Shop,Sales\n2027,x,200.10\n2027,y,150.00\n2027,Every shop,350.10\n", 2, 1),
        ("Name,Unit,Sum\nAnn,CHF,5.5\nBo,GBP,7.5\nCy,CHF,1\nTotal CHF,CHF,6.5\nTotal GBP,GBP,7.5\n", 3, 2),
        ("Tag;Text;Betrag\n2.3.2027;Zins;1,20\n;;\nAnfangssaldo;;70,00\nEndsaldo;;71,20\n", 1, 2),
        ("Amount\n10.25\n5.5\n15.75\n", 2, 1),
        ([["Text", "Amount"], ["a", 0.1], ["b", 0.2], [None, 0.1 + 0.2]], 2, 1),
    ],
    ids=lambda value: repr(value)[-25:],
)
def test_a_last_row_that_sums_the_others_is_asked_about_whatever_its_label(read, refusal, content, rows, footer):
    assert "looks like a row of totals: " in refusal(content)
    assert f"Set the setting footer_rows to {footer} " in refusal(content)
    assert read(content, skip_totals=True) == read(content, footer_rows=footer)
    assert len(read(content, footer_rows=footer)) == 1 + rows


@pytest.mark.parametrize(
    "content",
    [
        "Id,Name\n1,a\n2,b\n3,c\n",
        "Id,Name,Amount\n1,a,5\n2,b,7\n3,,9\n",
        "Name,Count\nAnn,100\nBo,200\nCy,300\n",
        "Name,Count\nAnn,5\nBo,7\nCy,12\n",
        "Id,Name,Amount\n1,a,2.5\n2,b,2.5\n3,c,5\n4,,10\n",
        "Name,Amount\nAnn,19.99\nBo,19.99\n",
        "Name,Amount\nAnn,5.25\nTotal Energies,7.5\n",
        "Day,Amount\n2027-03-01,10.25\n2027-03-02,5.5\n2027-03-03,15.75\n",
        "Name,Note,Balance\nAnn,x,0\nBo,y,0\nCy,,0\n",
        BOOKINGS + "R-3,Refund,$350.50\n",
        "No;Konto;Text;Betrag;Seite\n7;6815;Papier;200,00;S\n7;1406;Steuer;38,00;S\n7;1800;Bank;238,00;H\n",
        "Item,Count,Note\nNut,2,M4\nBolt,2,M5\nPin,1,long\nCap,5,\n",
        "Day,Text,Amount,Ref\n2027-03-01,Ann,60.00,a\n2027-03-02,Bo,60.00,b\n2027-03-03,Cy,120.00,\n",
        "Day,Text,Amount,Ref\n2027-03-01,Ann,60.00,a\n2027-03-02,Total station,45.10,\n2027-03-03,Cy,1.00,c\n",
        "Name,City,Owes\nTotal Energies,Paris,7.5\nAnn,Ulm,5.25\nSum Ltd,York,3.5\nBo,Bonn,2\n",
    ],
)
def test_a_booking_that_happens_to_equal_the_sum_is_data(read, content):
    assert len(read(content)) == content.count("\n")


def table_of(path, **settings):
    with read_table(path, ReadOptions(**settings)) as table:
        return [row[-1] for row in table], table.remarks, table.warnings


GROUP = "A-1,Rent,70.25\nA-2,Gas,20.00\n"


@pytest.mark.parametrize(
    ("content", "lines", "reason"),
    [
        (f"{GROUP}Subtotal,,90.25\n{GROUP * 4}", "line 4", "90.25 is the sum of lines 2 to 3"),
        (f"{GROUP},Summe Haus,90.25\n{GROUP},Summe Hof,90.25\nGesamt,,180.50\n", "lines 4, 7, 8", "lines 2 to 3"),
        (f"{GROUP}A-9,Total house,90.25\n{GROUP}", "line 4", "lines 2 to 3"),
        (f"{GROUP},,90.25\n{GROUP * 3},,270.75\n", "lines 4, 11", "lines 2 to 3"),
        (f"Total costs,,90.25\n{GROUP}", "line 2", 'the label "Total costs"'),
        (f"{GROUP}North total,,12.00\n{GROUP}", "line 4", 'the label "North total"'),
    ],
)
def test_a_total_stops_the_import_wherever_it_stands_until_a_setting_decides(save, refusal, content, lines, reason):
    rows, amounts = content.count("\n"), [Decimal("70.25"), 20] * content.count(GROUP)
    path = save("No,Text,Amount\n" + content)
    assert f"{reason}. Set the setting skip_totals to true to leave out {lines}." in refusal(path)
    assert table_of(path, skip_totals=True) == (amounts, [f"The setting skip_totals left out {lines}."], [])
    assert len(table_of(path, footer_rows=0)[0]) == rows


def test_skip_totals_loses_no_row_of_data_without_a_warning(save):
    content = "Name,City,Owes\nAnn,Ulm,5.5\nBo,Bonn,7.5\nSubtotal,,13.0\nCy,,1.5\n"
    assert table_of(save(content), skip_totals=True)[0] == [5.5, 7.5, 1.5]
    content = "No,Name,City,Owes\n1,Ann,Ulm,5.5\n2,Total Energies,,7.5\n3,Cy,Bonn,1.5\n"
    (warning,) = table_of(save(content), skip_totals=True)[2]
    assert '"2, Total Energies, 7.5", which may be data' in warning


def test_the_total_of_a_group_of_one_is_left_out_like_the_others(save):
    content = "Area,Name,Owes\nEast,Ann,5.5\n,Bo,7.5\n,Total East,13.0\nWest,Cy,1.5\n,Total West,1.5\n"
    assert table_of(save(content), skip_totals=True)[0] == [5.5, 7.5, 1.5]


def test_footer_rows_lets_no_labelled_total_in_unseen(refusal, save):
    amounts, _, (warning,) = table_of(save(BOOKINGS + ",Total,$350.50\n"), footer_rows=0)
    assert (len(amounts), "was loaded, which looks like a row of totals" in warning) == (3, True)
    assert "footer_rows to 2 " in refusal(BOOKINGS + ",Total,$350.50\nPrinted,,\n", footer_rows=1)


@pytest.mark.parametrize("above", [BOOKINGS, "No,Text,Amount\n"])
def test_footer_rows_warns_when_it_drops_what_looks_like_data(save, above):
    (warning,) = table_of(save(above + "R-3,Rent,$9.00\n"), footer_rows=1)[2]
    assert '"R-3, Rent, $9.00", which looks like data' in warning


@pytest.mark.parametrize("last", ["Total,,$350.50", "All,both,$350.50", ",,$12.00", "End of list", "END,2"])
def test_footer_rows_drops_a_footer_without_a_warning(save, last):
    assert table_of(save(f"{BOOKINGS}{last}\n"), footer_rows=1) == ([Decimal("100.5"), 250], [], [])


@pytest.mark.parametrize("end", ["9;x;2", "9;x;2.31", "9;x;2.310,", "9;x;2.310,4", "9;x;-", "9;x;", "9;x", '9;"x'])
def test_a_file_that_ends_in_the_middle_of_a_row_may_be_incomplete(refusal, end):
    assert "may be incomplete" in refusal("No;Text;Sum\n" + "1;x;2.310,45\n" * 12 + end)


@pytest.mark.parametrize(
    ("content", "settings"),
    [
        ("a,b\nx,1.25\ny,2.75\nz,3.10", {}),
        ("a,b\nx,1.25\ny,2.5\nz,3", {}),
        ("a,b\nx,1.25\ny,2.75\nz,", {}),
        ("a,b\nx,1.25\ny,2.75\nz,3\n", {}),
        ("a,b\nx,1.25\ny,2.75\nz,3", {"footer_rows": 0}),
    ],
)
def test_an_ordinary_file_needs_no_last_line_end(read, content, settings):
    assert len(read(content, **settings)) == 4
