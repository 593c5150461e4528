import shutil
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from django.db import OperationalError

from execution.tables import Counts, TableError, write_table
from tests.connections import connected

ITEMS = "create table item (Code varchar(5) not null, Price numeric(8, 2), Stock integer check (Stock >= 0))"
only_postgres = pytest.mark.parametrize("source", ["postgresql"], indirect=True)
only_sqlite = pytest.mark.parametrize("source", ["sqlite"], indirect=True)


def test_append_adds_and_replace_starts_afresh(sql, load):
    sql(ITEMS)
    assert load("code,stock\na,1\nb,2\n") == load("code,stock\na,1\nb,2\n") == Counts(read=2, new=2)
    assert load("code\nc\n", "replace") == Counts(read=1, new=1, removed=4)
    assert sql("select * from item") == [("c", None, None)]


@pytest.mark.parametrize("primary", ["", ", primary key (Shop, Code)"])
def test_update_counts_new_changed_and_unchanged_rows(sql, load, primary):
    sql(f"create table item (Shop integer, Code varchar(9), Stock integer, Note text{primary})")
    sql("insert into item values (1, 'a', 1, 'kept'), (2, 'a', 2, 'kept'), (3, 'a', 3, 'kept')")
    file = "Stock list\n SHOP ;code;Stock\n1;a;1\n2;a;\n2;b;5\n"
    assert load(file, "update", ["shop", "CODE"]) == Counts(read=3, new=1, changed=1, unchanged=1)
    rows = [(1, "a", 1, "kept"), (2, "a", None, "kept"), (2, "b", 5, None), (3, "a", 3, "kept")]
    assert sql("select * from item order by 1, 2") == rows
    assert load(file, "update", ["shop", "CODE"]) == Counts(read=3, new=0, unchanged=3)


def test_the_tables_types_decide_how_cells_are_read(sql, load):
    sql("create table item (a text, b text, c text, d integer, e boolean, f text not null)")
    load("a;b;c;d;e;f\n1,234;03/04/2027;N/A;7,0;ja;\n")
    assert sql("select * from item") == [("1,234", "03/04/2027", "N/A", 7, True, "")]


def test_a_date_column_takes_short_dates_and_day_numbers_once_it_is_said_to_hold_dates(sql, load):
    sql("create table item (day date)")
    load("day\n20270401\n1.4.27\n")
    load([["day"], [20270401]])
    assert sql("select day from item") == [(datetime(2027, 4, 1).date(),)] * 3
    for content in ("day\n46478\n", "day\n46478,5\n", [["day"], [46478]]):
        with pytest.raises(TableError, match=r"line 2.* is a number, not a date.* for 2027-04-01.* setting columns"):
            load(content)
    load("day\n46478\n", columns=["day:date"])
    assert sql("select day from item") == [(datetime(2027, 4, 1).date(),)] * 4


def test_no_type_looks_changed_when_it_is_loaded_again_or_exported_and_loaded(source, sql, load, tmp_path):
    cells = {
        "date": "04.03.2027",
        "char(5)": "ab",
        "numeric(9, 3)": "10,5",
        "real": "0,1",
        "double precision": "1e-7",
        "smallint": "12,0",
        "boolean": "WAHR",
        "timestamp": "04.03.2027 08:30",
        "timestamptz": "2027-03-04 08:30+01:00",
        "time": "8:30",
        "interval": "26:00:00",
        "uuid": "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11",
        "jsonb": '{"b": 1,  "a": [2]}',
        "json": '{"b": 1,  "a": [2]}',
        "bytea" if source.vendor == "postgresql" else "blob": "\\x00ff",
        "text": "-x",
    }
    if source.vendor == "mysql":
        cells = {kind: cell for kind, cell in cells.items() if kind not in ("timestamptz", "interval", "jsonb")}
        cells |= {"datetime(3)": "4.3.2027 8:30:00,125", "float": "1234,5", "year": "2027"}
        cells |= {"enum('a', 'b')": "b", "bigint unsigned": str(2**64 - 1), "time(2)": "8:30:00,25"}
    names = [f"c{n}" for n in range(len(cells))]
    sql(f"create table item ({', '.join(f'{name} {kind}' for name, kind in zip(names, cells, strict=True))})")
    file = f"{';'.join(names)}\n{';'.join(cells.values())}\n"
    assert load(file, "update", "c0").new == 1
    assert load(file, "update", "c0").unchanged == 1
    for format in ("csv", "xlsx"):
        write_table(tmp_path / "export", format, names, sql("select * from item"))
        assert load(tmp_path / "export", "update", "c0").unchanged == 1


@pytest.mark.parametrize("mode", ["append", "replace", "update"])
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("x,abc,1", 'line 1202, column "Price", the value "abc" is not a number'),
        ("x,1,1.5", 'line 1202, column "Stock", the value "1.5" is not a whole number'),
        ("x,1," + "9" * 20, 'line 1202, column "Stock".* too large'),
        ("x,1", 'Line 1202.* ends before the column "Stock"'),
        (",1,1", 'line 1202, the key column "Code" is empty'),
        ("5,1,1", 'Line 1202 repeats the key of line 7: column "Code" is "5"'),
        ("x,1,-1", "refused line 1202: .*(check|constraint)"),
    ],
)
def test_a_fault_late_in_the_file_is_named_and_changes_nothing(sql, load, mode, line, message):
    sql(ITEMS)
    sql("insert into item values ('1', 9, 9)")
    with pytest.raises(TableError, match="(?i)" + message):
        load("Code,Price,Stock\n" + "".join(f"{n},1,1\n" for n in range(1200)) + line, mode, "code")
    assert sql("select * from item") == [("1", 9, 9)]


@pytest.mark.parametrize(
    ("content", "mode", "key", "message"),
    [
        ("code,colour\na,red\n", "append", (), 'line 1 has the column "colour", which the table does not have'),
        ("code;stock\na;4,00638E+12\n", "append", (), "has lost its last digits"),
        ("code\n", "replace", (), "no data rows"),
        ("", "replace", (), "empty"),
        ("code\na\n", "update", (), "needs a key"),
        ("code\na\n", "update", "stock", 'key "stock" is not a column of the file'),
        ("code\na\n", "update", "code", "line 2 fits more than one row of the table"),
        ("code,stock\n,1\n", "merge", (), "Choose append, replace or update"),
    ],
)
def test_what_cannot_be_loaded_is_refused(sql, load, content, mode, key, message):
    sql(ITEMS)
    sql("insert into item (code) values ('a'), ('a')")
    with pytest.raises(TableError, match=message):
        load(content, mode, key)
    assert sql("select count(*) from item") == [(2,)]


def test_a_column_can_be_left_out(sql, load):
    sql(ITEMS)
    assert load("code,colour\na,red\n", skip_columns=["Colour"]).new == 1


def test_a_missing_table_is_created_with_inferred_types(sql, load):
    file = "Code;Count;Price;Day;At;Paid;Long\n007;3;143,00;4.3.2027;4.3.2027 8:30;WAHR;0,12345678901234567891\n"
    assert load(file, "update", "code").new == load(file, "update", "code").unchanged == 1
    (row,) = sql('select "Code", "Count", 1 / "Price" > 0, "Day", "At", "Paid", "Long" from item')
    assert row[:6] == ("007", 3, True, datetime(2027, 3, 4).date(), datetime(2027, 3, 4, 8, 30), True)
    assert str(row[6]).rstrip("0") == "0.12345678901234567891"


@pytest.mark.parametrize("content", ["a\n1\n1\n", "a\n"])
def test_a_failed_load_creates_no_table(source, load, content):
    with pytest.raises(TableError):
        load(content, key="a")
    assert source.introspection.table_names() == []


def test_odd_names_and_values_stay_names_and_values(sql, load):
    file = "order\t5\" pipe\tVAT %s %\tx); --\n1\tO'Neil\t%s\t{}\n"
    load(file.format("a"), table="Größe % 1")
    assert load(file.format("b"), "update", "ORDER", table="größe % 1").changed == 1
    assert sql('select * from "Größe % 1"') == [(1, "O'Neil", "%s", "b")]


@pytest.mark.parametrize("table", ['a"b', "sales.item", "", "seen"])
def test_a_name_that_is_no_plain_table_is_refused(sql, load, table):
    sql("create view seen as select 1 as a")
    with pytest.raises(TableError, match="table"):
        load("a\n1\n", table=table)


@pytest.mark.parametrize("source", ["sqlite", "postgresql"], indirect=True)
def test_a_broken_deferred_reference_is_an_error_and_changes_nothing(sql, load):
    sql("create table shop (id integer primary key)")
    sql("create table item (shop integer references shop deferrable initially deferred)")
    with pytest.raises(TableError, match=r"(?i)foreign key"):
        load("shop\n1\n")
    assert sql("select * from item") == []


def test_a_lock_is_left_for_the_caller_to_retry(source, sql, load):
    sql(ITEMS)
    with connected(source.settings_dict, "other") as other, other.cursor() as cursor:
        cursor.execute("begin")
        cursor.execute("insert into item (code) values ('a')")
        with pytest.raises(OperationalError):
            load("code\na\n", "update", "code")


def test_the_banks_history_and_then_its_daily_file_are_loaded(sql, load, outside_data):
    assert load(outside_data / "eurofxref-hist.zip", "update", "date") == Counts(read=6983, new=6983)
    assert sql('select count(*) from item where "BGN" is null') == [(468,)]
    assert load(outside_data / "eurofxref.csv", "update", "date") == Counts(read=1, new=0, unchanged=1)


@only_sqlite
def test_every_table_of_a_shop_is_unchanged_by_its_own_export(source, sql, load, outside_data, tmp_path):
    shutil.copyfile(outside_data / "chinook.sqlite", source.settings_dict["NAME"])
    for table in ("Customer", "Employee", "Invoice", "Track"):
        names = [row[1] for row in sql(f"pragma table_info({table})")]
        for format in ("csv", "xlsx"):
            rows = write_table(tmp_path / "export", format, names, sql(f"select * from {table}"))
            assert load(tmp_path / "export", "update", names[0], table).unchanged == rows


@only_sqlite
def test_an_update_without_an_index_takes_linear_work(source, sql, load):
    def steps(rows):
        load("a,b\n" + "".join(f"{n},1\n" for n in range(rows)), table=f"t{rows}")
        ticks = []
        source.connection.set_progress_handler(lambda: ticks.append(1), 100)
        assert load("a,b\n" + "".join(f"{n},2\n" for n in range(rows)), "update", "a", f"t{rows}").changed == rows
        return len(ticks)

    assert steps(4000) < 5 * steps(1000)


@only_sqlite
def test_a_key_is_found_in_any_spelling_that_sqlite_holds(sql, load):
    sql("create table item (day date, amount)")
    sql("insert into item values ('2027-03-04T00:00:00', 1)")
    assert load("day;amount\n4.3.2027;1,5\n", "update", "day").changed == 1
    assert sql("select amount from item") == [(1.5,)]


@only_sqlite
def test_a_constraint_that_ends_the_transaction_still_changes_nothing(sql, load):
    sql("create table item (a integer unique on conflict rollback)")
    with pytest.raises(TableError, match="UNIQUE"):
        load("a\n1\n2\n3\n3\n")
    assert sql("select * from item") == []


@pytest.mark.parametrize("source", ["postgresql", "mariadb"], indirect=True)
@pytest.mark.parametrize(
    ("line", "message"),
    [("abcdef,1", "longer than the 5 characters"), ("a,0.005", "2 decimal places"), ("a,1000000.5", "too large")],
)
def test_what_the_database_would_cut_or_round_is_refused(sql, load, line, message):
    sql(ITEMS)
    with pytest.raises(TableError, match=f"line 2.*{message}"):
        load(f"code,price\n{line}\n")


@only_postgres
def test_a_time_without_an_offset_is_in_the_given_zone_unless_the_clock_changes(sql, load):
    sql("create table item (at timestamptz)")
    load("at\n2027-07-01 10:00\n", timezone=ZoneInfo("Europe/Berlin"))
    assert sql("select at from item") == [(datetime(2027, 7, 1, 8, tzinfo=UTC),)]
    with pytest.raises(TableError, match="clock change"):
        load("at\n2027-10-31 02:30\n", timezone=ZoneInfo("Europe/Berlin"))


@pytest.mark.parametrize("source", ["postgresql", "mariadb"], indirect=True)
def test_a_time_that_the_column_would_round_is_refused(sql, load):
    sql("create table item (at timestamp(0), clock time(1))")
    assert load("at,clock\n2027-01-01 23:59:59,08:00:00.7\n").new == 1
    for content in ("at\n2027-01-01 23:59:59.7\n", "clock\n08:00:00.75\n"):
        with pytest.raises(TableError, match="finer fractions of a second"):
            load(content)


@only_postgres
def test_rows_of_a_partitioned_table_without_a_key_are_told_apart(sql, load):
    sql("create table item (a integer, b integer) partition by list (a)")
    sql("create table one partition of item for values in (1); create table two partition of item for values in (2)")
    load("a,b\n1,1\n2,2\n")
    assert load("a,b\n2,5\n", "update", "a").changed == 1
    assert sql("select * from item order by a") == [(1, 1), (2, 5)]
