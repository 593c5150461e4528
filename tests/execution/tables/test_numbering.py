from decimal import Decimal

import pytest

POSITIONS = "pos,text\n1,Shell\n" + "".join(f"1.{number},Part\n" for number in range(1, 12))


@pytest.mark.parametrize(
    ("content", "line"),
    [
        (POSITIONS, 12),
        (POSITIONS.replace("1.5,", "N/A,"), 12),
        ("pos,text\n" + "1.1,Part\n" * 5000 + "1.10,Part\n", 5002),
        ("pos,text\n" + "".join(f"{number}.1,Part\n" for number in range(9000, 0, -1)) + "1.10,Part\n", 9002),
        ([["pos", "text"], ["1.1", "Part"], ["1.10", "Part"]], 3),
        ([["pos", "text"], [1.1, "Part"], ["1.10", "Part"]], 3),
    ],
    ids=["csv", "with a gap", "far down", "after many others", "texts in a workbook", "a number and a text"],
)
def test_positions_that_would_become_one_number_are_refused_until_their_type_is_given(read, refusal, content, line):
    assert f'In line {line}, column "pos", the value "1.10" may be a position or a version, since "1.1"' in refusal(
        content
    )
    assert {"1.1", "1.10"} <= {pos for pos, _ in read(content, text_columns=["pos"])}
    assert [pos for pos, _ in read(content, columns=["pos:decimal", "text"])].count(Decimal("1.1")) > 1


@pytest.mark.parametrize(
    "prices", ["4.5 4.50", "4.5 2.9 2.10", "4.5 1.1 1.10 1.05", "4.5 1.1 1.10 -3", "4.5 1.1 $1.10"]
)
def test_amounts_stay_numbers(read, prices):
    rows = read("item,each\n" + "".join(f"Bolt,{price}\n" for price in prices.split()))
    assert rows[1] == ("Bolt", Decimal("4.5"))


@pytest.mark.parametrize(("positions", "cell"), [("1.8 1.9 1.10", "1.10"), ("1.10 1.1", "1.1")])
def test_positions_are_refused_without_the_first_or_in_another_order(refusal, positions, cell):
    content = "pos,text\n" + "".join(f"{pos},Part\n" for pos in positions.split())
    assert f'the value "{cell}" may be a position' in refusal(content)
