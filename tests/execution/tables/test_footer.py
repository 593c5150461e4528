import pytest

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
        ("Amount\n10.25\n5.5\n15.75\n", 2, 1),
        ([["Text", "Amount"], ["a", 0.1], ["b", 0.2], [None, 0.1 + 0.2]], 2, 1),
    ],
    ids=lambda value: repr(value)[-25:],
)
def test_a_last_row_that_sums_the_others_is_asked_about_whatever_its_label(read, refusal, content, rows, footer):
    assert f"looks like a row of totals. Set the setting footer_rows to {footer} " in refusal(content)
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
    ],
)
def test_a_booking_that_happens_to_equal_the_sum_is_data(read, content):
    assert len(read(content)) == content.count("\n")
