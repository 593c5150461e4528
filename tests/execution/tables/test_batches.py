"""Taking a column of a batch in one go is a shortcut. It must give what taking its cells one by one gives."""

import random
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pytest

from execution.tables import ColumnKind, FileColumn, ReadOptions
from execution.tables.cells import UnreadableError
from execution.tables.fields import TargetColumn
from execution.tables.records import EMPTY_MARKS, TRUTH_WORDS, tidy, tidy_all
from execution.tables.survey import ColumnSurvey

ROUNDS = 1500
SPELLINGS = (
    "0|-0|-0.00|007|-07|+49|1,234|1.234|0.125|1.234,5|1,234.50|12E3|4.00638E+12|(5.00)|5,00-|1\n2|１２|−5|1 234|"
    "$5.00|5 EUR|EUR 5.00|Euro 5|Fr. 5.-|US$5|Kč 5|EUR5.00|10 S|100000000000|123456789.12345|9223372036854775808|"
    "08:30|03/04/2027|13/04/2027|20270413|46402|April 13, 2027|Jan. 3 2027|Tue, 1.2.2027|Montag\t1.2.2027|"
    "#REF!|#N/A|#1|NULL|True|May|Europe|Müller 7|3M|_a|²|2027-04-13 08:30|2027-04-13T08:30+01:00"
)
TEXTS = [*sorted({*EMPTY_MARKS, *TRUTH_WORDS}), *SPELLINGS.split("|")]
CLOCKS = ["00:00", "23:59:59", "08:30:00.5", "08:30:00.123456", "08:30:00.1234567", "24:00", "08:60"]
VALUES = [
    *(0, -1, 99, 10**11, 2**63, -(2**63), True, date(2027, 4, 13), datetime(2027, 4, 13, 8), time(8)),
    *map(Decimal, ["0.125", "-0.00", "5.0", "1E+15", "1E-20", "0.1234567890123456", "99999.999", "100000"]),
]


def amount(rng, form=""):
    return format(Decimal(rng.randint(-(10 ** rng.randint(0, 3)), 10 ** rng.randint(1, 10))).scaleb(-2), form)


USUAL_TEXTS = [
    lambda rng: str(rng.randrange(10 ** rng.randint(1, 16))),
    lambda rng: str(rng.randint(-1, 30)),
    lambda rng: amount(rng, rng.choice([".0f", ".1f", ".2f", ".4f"])),
    lambda rng: amount(rng, ",.2f"),
    lambda rng: amount(rng, ",.2f").translate(str.maketrans(".,", ",.")),
    lambda rng: f"{rng.randint(1, 13)}/{rng.randint(1, 12)}/2027",
    lambda rng: f"2027-{rng.randint(1, 12):02}-{rng.randint(25, 31)}{rng.choice(' T')}{rng.choice(CLOCKS)}",
    lambda rng: f"202704{rng.randint(10, 30)}",
    lambda rng: rng.choice(["Rent", "Gas 1", "Söhne"]),
]
USUAL_VALUES = [
    lambda rng: rng.randint(-1, 200),
    lambda rng: Decimal(amount(rng)),
    lambda rng: rng.choice([7, Decimal("0.5"), Decimal("-1.25")]),
    lambda rng: date(2027, 4, rng.randint(1, 30)),
    lambda rng: datetime(2027, 4, 13, rng.randint(0, 2)),
]


def column_of(rng, usual, unusual):
    cells = [usual(rng) for _ in range(12)]
    for _ in range(rng.choice([0, 0, 1, 1, 3])):
        cells[rng.randrange(12)] = rng.choice([None, rng.choice(unusual), rng.choice(unusual)])
    return cells


def file_columns(rng, count):
    usual, unusual = rng.choice([(USUAL_TEXTS, TEXTS), (USUAL_TEXTS, TEXTS), (USUAL_VALUES, VALUES + TEXTS[:9])])
    make = rng.choice(usual)
    return [column_of(rng, make if rng.random() < 0.9 else rng.choice(usual), unusual) for _ in range(count)]


def outcome(convert, *arguments):
    """With types and trailing zeros, which equality passes over."""
    try:
        return repr(list(convert(*arguments)))
    except UnreadableError:
        return "refused"


def learned(survey):
    return vars(survey) | {part: vars(getattr(survey, part)) for part in ("marks", "orders", "numbering")}


def test_a_survey_learns_the_same_from_batches_as_from_single_cells():
    rng = random.Random(1)
    for _ in range(ROUNDS):
        name = rng.choice(["amount", "due_date"])
        together, singly = (ColumnSurvey(name, None, ReadOptions()) for _ in range(2))
        for number, cells in enumerate(columns := file_columns(rng, 4)):
            lines = range(number * 12, number * 12 + 12)
            together.see_all(lines, cells)
            for line, cell in zip(lines, cells, strict=True):
                if cell is not None:
                    singly.see(line, cell)
                    singly.numbering.see_all([line], [cell])
            assert learned(together) == learned(singly), columns


@pytest.mark.parametrize("kind", ["text", "integer", "decimal", "float", "date", "datetime"])
def test_a_batch_is_read_as_its_cells_are(kind):
    rng = random.Random(2)
    for _ in range(ROUNDS):
        column, (cells,) = FileColumn("a", ColumnKind(kind), rng.choice(".,")), file_columns(rng, 1)
        cells = [cell for cell in cells if rng.random() < 0.7]
        assert outcome(column.read_all, cells) == outcome(map, column.read, cells), (column, cells)


@pytest.mark.parametrize("sqlite", [True, False])
def test_a_batch_is_bound_as_its_values_are(sqlite):
    rng = random.Random(3)
    traits = {"length": 5, "bound": 10**5, "choices": frozenset("1"), "places": 1}
    traits |= dict.fromkeys(["required", "is_year", "single", "spelled", "numeric"], True)
    makers = [*USUAL_VALUES, USUAL_TEXTS[1], USUAL_TEXTS[-1], lambda rng: float(amount(rng))]
    for _ in range(ROUNDS * 3):
        kind = rng.choice([None, *map(ColumnKind, ["text", "integer", "decimal", "float", "date"])])
        chosen = dict(rng.sample(list(traits.items()), rng.randint(0, 2))) | rng.choice([{}, {}, {"places": 2}])
        field, values = TargetColumn("a", kind, sqlite, **chosen), column_of(rng, rng.choice(makers), VALUES)
        values = [1 if value is True and field.single else value for value in values]  # No float is read as true.
        singly = outcome(map, field.bind, values, [UTC] * len(values))
        assert outcome(field.bind_all, values, UTC) == singly, (field, values)


def test_a_batch_is_compared_as_its_values_are():
    rng = random.Random(5)
    makers = [*USUAL_VALUES, *USUAL_TEXTS[-3:], lambda rng: float(amount(rng))]
    unusual = [*VALUES, -0.0, 100.0, 1e-5, 1e16, 0.1 + 0.2, float("inf"), float("nan"), "", " a ", "e\u0301"]
    for _ in range(ROUNDS):
        kind = rng.choice([None, *map(ColumnKind, ["text", "decimal", "float", "datetime"])])
        field = TargetColumn("a", kind, True, single=rng.random() < 0.1)
        values = column_of(rng, rng.choice(makers), unusual)
        assert field.essences(values) == list(map(field.essence, values)), (field, values)


def test_a_row_is_tidied_as_its_cells_are():
    rng = random.Random(4)
    for _ in range(ROUNDS):
        texts = ["".join(rng.choices(" \xa0\u2000eé\u0301\u0323\u212b", k=rng.randint(0, 2))) for _ in range(3)]
        assert tidy_all(texts, "".join(texts)) == list(map(tidy, texts))
