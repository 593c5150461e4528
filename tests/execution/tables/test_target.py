"""What a load does to the table's types, to other tables and to sequences."""

import re
from datetime import date
from decimal import Decimal

import pytest

from execution.tables import Counts, TableError, loading
from tests.connections import connected

only_postgres = pytest.mark.parametrize("source", ["postgresql"], indirect=True)
only_sqlite = pytest.mark.parametrize("source", ["sqlite"], indirect=True)
FIRST = "no;credit;due;note;debit\n1;{0};{0};;-3,40\n"
SECOND = "no;credit;due;note;debit\n2;1.250,00;16.03.2027;call;\n3;35,77;02.04.2027;;\n"


@pytest.mark.parametrize("nothing", ["", "N/A", "-", "–", "00.00.0000"])
@pytest.mark.parametrize("mode", ["append", "update", "replace"])
def test_a_column_that_began_empty_gets_the_type_of_its_first_values(source, sql, load, mode, nothing):
    load(FIRST.format(nothing), key="no")
    load(FIRST.format(nothing), "update", "no")
    load(SECOND, mode, "no")
    assert round(Decimal(sql("select sum(credit) from item")[0][0]), 2) == Decimal("1285.77")
    assert sql("select due from item where due is not null order by due") == [(date(2027, 3, 16),), (date(2027, 4, 2),)]
    load("no;note\n4;1,50\n")
    assert sql("select * from item where no = 4") == [(4, None, None, "1,50", None)]
    with pytest.raises(TableError, match='"much" is not a number'):
        load("no;credit\n5;much\n")


def test_a_failed_load_leaves_an_empty_column_open_to_any_type(sql, load):
    load(FIRST.format("N/A"), key="no")
    with pytest.raises(TableError, match="refused line 4"):
        load(SECOND + "1;1,00;;;\n")
    load("no;credit\n2;none\n")
    assert sql("select credit from item order by no") == [("N/A",), ("none",)]


@only_sqlite
def test_a_column_gets_its_type_under_indexes_views_and_open_connections(source, sql, load):
    load('no;"a ""b"", 5%";b\n1;;\n', separator=";")
    sql('create index by_amount on item ("a ""b"", 5%")')
    sql("create view seen as select * from item")
    with connected(source.settings_dict, "other") as other, other.cursor() as cursor:
        cursor.execute("select * from seen").fetchall()
        load('no;"a ""b"", 5%"\n2;10,5\n3;9,5\n', separator=";")
        assert cursor.execute("select * from seen order by 2").fetchall()[1:] == [(3, 9.5, None), (2, 10.5, None)]
    assert sql("pragma integrity_check") == [("ok",)]


@only_postgres
def test_a_view_that_keeps_a_column_from_getting_its_type_is_named(sql, load):
    load(FIRST.format(""))
    sql("create view seen as select credit from item")
    with pytest.raises(TableError, match=r"type numeric for \"credit\".* view seen.* Change its type yourself"):
        load(SECOND)


@pytest.mark.parametrize(
    ("cell", "kind", "plain"), [("1.250,50", "decimal", "1250.50"), ("2.4.2027", "date", "2027-04-02")]
)
def test_a_text_column_that_began_empty_and_is_not_marked_is_asked_about(source, sql, load, cell, kind, plain):
    """Version 0.1.0 created such columns, and they look like any other."""
    for table in ("item", "other"):
        sql(f"create table {table} (no bigint, late {source.data_types['TextField']})")
        sql(f"insert into {table} values (1, null)")
    content = f"no;late\n2;{cell}\n"
    with pytest.raises(TableError, match=f"would be kept as text.* the type {kind}.* text_columns"):
        load(content)
    load(content, columns=["no", f"late:{kind}"])
    load(content, table="other", text_columns=["late"])
    with pytest.raises(TableError, match="convert any values that it has"):
        load(content, table="other")
    assert sql("select late from item where no = 2") == [(plain,)]
    assert sql("select late from other where no = 2") == [(cell,)]


def test_a_text_column_that_holds_words_takes_amounts_as_text(sql, load):
    load("no;note\n1;\n2;call\n")
    load("no;note\n3;1,50\n")
    assert sql("select note from item where no = 3") == [("1,50",)]


def test_an_empty_column_that_someone_else_has_filled_keeps_its_values(sql, load):
    load(FIRST.format(""))
    sql("update item set credit = 'none'")
    with pytest.raises(TableError, match="would be kept as text"):
        load(SECOND)
    assert sql("select credit from item") == [("none",)]


@pytest.mark.parametrize("code", ["04711", "+4940555", "47E11"])
@pytest.mark.parametrize("mode", ["append", "update"])
def test_a_code_is_not_made_a_number_by_an_earlier_files_type(sql, load, code, mode):
    load("code;name\n4711;Alpha\n", key="code")
    with pytest.raises(TableError, match=r"looks like a code.* to hold such values.* text"):
        load(f"code;name\n{code};Beta\n", mode, "code")
    assert sql("select * from item") == [(4711, "Alpha")]


def test_the_setting_columns_says_whether_leading_zeros_count(sql, load):
    for table, kind in (("codes", "text"), ("counts", "integer")):
        load("a\n4711\n", table=table, columns=[f"a:{kind}"])
        load("a\n04711\n", table=table, columns=[f"a:{kind}"])
    assert sql("select a from codes order by a") == [("04711",), ("4711",)]
    assert sql("select a from counts") == [(4711,), (4711,)]
    sql("create table theirs (a integer)")
    with pytest.raises(TableError, match="the type text, but in the table it is of the type integer"):
        load("a\n04711\n", table="theirs", columns=["a:text"])


def test_a_padded_month_or_amount_is_no_code(sql, load):
    sql("create table item (month integer, amount decimal(9, 2), zip decimal(5, 0))")
    load("month,amount\n03,000450\n")
    assert sql("select month, amount from item") == [(3, 450)]
    for name in ("month", "zip"):
        with pytest.raises(TableError, match="looks like a code"):
            load(f"{name}\n04109\n")


@pytest.mark.parametrize(
    ("cell", "kind", "values"),
    [("12.75", "decimal", [12.75, 250]), ("ask Ann", "text", ["250", "ask Ann"]), ("0250", "text", ["0250", "250"])],
)
@pytest.mark.parametrize("key", [(), "b"])
def test_a_column_whose_first_values_were_too_narrow_is_told_a_remedy_that_works(
    source, sql, load, cell, kind, values, key
):
    load("a,b\nx,250\n", key=key)
    content = f"a,b\ny,{cell}\n"
    with pytest.raises(TableError, match=f"to hold such values.* {kind}") as refused:
        load(content)
    if source.vendor == "sqlite":
        sql("create index by_b on item (b)")
        load(content, columns=["a", f"b:{kind}"])
        assert sql("pragma integrity_check") == [("ok",)]
    else:
        sql(re.search(r"ALTER TABLE.*(?=\.)", str(refused.value))[0])
        load(content)
    assert [value for (value,) in sql("select b from item order by b")] == values
    assert sql(f"select a from item where b = {values[1]!r}") == [("y" if cell == values[1] else "x",)]


@only_sqlite
def test_sqlite_keeps_long_numbers_whole_and_leaves_an_applications_table_alone(sql, load):
    load("b\n9007199254740993\n")
    load("b\n0.5\n", columns=["b:decimal"])
    assert sql("select b from item") == [("9007199254740993",), ("0.5",)]
    sql('create table "theirs" ("b" bigint NOT NULL)')
    with pytest.raises(TableError, match="create a new table, copy the rows"):
        load("b\n0.5\n", table="theirs", columns=["b:decimal"])


@pytest.mark.parametrize("first", [("+410", "-65"), ("410 €", "-65 €")])
def test_amounts_that_began_whole_take_cents_later(sql, load, first):
    load("a;b\nx;{}\ny;{}\n".format(*first))
    load("a;b\nz;+0,50\n")
    assert sql("select sum(b) from item") == [(345.5,)]


@only_sqlite
def test_a_type_that_sqlite_takes_for_numeric_drops_no_zeros(sql, load):
    sql("create table item (code string)")
    with pytest.raises(TableError, match="would be changed into a number"):
        load("code\n01067\n")


def test_an_unnamed_column_is_not_dropped_for_a_table_that_lacks_it(sql, load):
    load("a;b;\n1;2;\n")
    with pytest.raises(TableError, match='"column_3", which the table does not have'):
        load("a;b;\n3;4;x\n")
    load("a;b;\n3;4;x\n", skip_columns=["column_3"])
    assert sql("select * from item") == [(1, 2), (3, 4)]


@pytest.mark.parametrize("rule", ["cascade", "set null", "set default"])
def test_replace_does_not_reach_into_other_tables(source, sql, load, rule):
    sql("create table item (id integer primary key, name text)")
    sql("insert into item values (1, 'old')")
    for name in ("sale", "stock"):
        sql(f"create table {name} (item integer, foreign key (item) references item (id) on delete {rule})")
        sql(f"insert into {name} values (1)")
    # InnoDB takes SET DEFAULT for RESTRICT, and refuses at the first table.
    named = "sale" if (source.vendor, rule) == ("mysql", "set default") else "sale.*stock"
    with pytest.raises(TableError, match=f"{named}.* mode update"):
        load("id,name\n1,new\n", "replace")
    assert load("id,name\n1,new\n", "update", "id").changed == 1
    assert sql("select * from sale union all select * from stock") == [(1,), (1,)]


@only_postgres
def test_another_database_is_served_by_standard_sql(sql, load, monkeypatch):
    monkeypatch.setattr(loading, "_TARGETS", {})
    load("id,name\n1,old\n", key="id")
    assert load("id,name\n1,new\n", "update", "id").changed == load("id,name\n2,new\n", "replace").removed == 1
    sql("create table sale (item bigint references item on delete set null)")
    with pytest.raises(TableError, match=r'"sale" \(ON DELETE SET NULL\)'):
        load("id,name\n1,new\n", "replace")


def test_a_table_that_refers_only_to_itself_can_be_replaced(sql, load):
    sql("create table item (id int primary key, up int, foreign key (up) references item (id) on delete cascade)")
    load("id,up\n1,\n")
    assert load("id,up\n2,\n4,2\n", "replace") == Counts(read=2, new=2, removed=1)


@only_postgres
def test_replace_sees_a_table_of_another_schema_that_refers_to_a_partition(sql, load):
    sql("create table item (id integer primary key) partition by range (id); create schema far")
    sql("create table low partition of item default")
    sql("create table far.sale (id integer references low on delete cascade)")
    with pytest.raises(TableError, match=r'"far.sale" \(ON DELETE CASCADE\)'):
        load("id\n1\n", "replace")


@only_postgres
@pytest.mark.parametrize("mode", ["append", "replace", "update"])
@pytest.mark.parametrize(
    "kind",
    [
        "serial",
        "bigint generated by default as identity",
        "integer generated always as identity",
        "integer default nextval('\"Free\"')",
    ],
)
def test_the_next_number_lies_beyond_the_loaded_ones_and_never_goes_back(sql, load, mode, kind):
    sql(f'create sequence "Free"; create table item ("Id" {kind} primary key, name text)')
    draw = 'insert into item default values returning "Id"'
    load("id,name\n1,a\n", mode, "id")
    assert sql(draw) == [(2,)]
    load("id,name\n40,b\n7,c\n", mode, "id")
    assert sql(draw) == [(41,)]
    sql("delete from item")
    load("id,name\n5,d\n", mode, "id")
    assert sql(draw) == [(42,)]


@only_postgres
def test_a_sequence_that_counts_down_goes_on_below_the_loaded_numbers(sql, load):
    sql("create table item (id integer generated by default as identity (increment by -1))")
    load("id\n-9\n-2\n")
    assert sql("insert into item default values returning id") == [(-10,)]


@only_postgres
def test_numbers_are_not_loaded_by_a_user_who_may_not_move_their_sequence(source, sql, load):
    user = f"loader_{source.settings_dict['NAME']}"
    sql(f"create table item (id serial, name text); create role {user}; grant select, insert on item to {user}")
    sql(f"grant usage on item_id_seq to {user}; set role {user}")
    with pytest.raises(TableError, match=r"item_id_seq.* needs SELECT and UPDATE.* skip_columns"):
        load("id,name\n5,a\n")
    load("id,name\n5,a\n", skip_columns=["id"])
    assert sql("select * from item") == [(1, "a")]


@pytest.mark.parametrize("source", ["sqlite", "mariadb"], indirect=True)
@pytest.mark.parametrize("primary", ["", "primary key"])
def test_a_key_that_only_the_collation_takes_for_an_existing_one_is_refused(source, sql, load, primary):
    sql(f"create table item (code varchar(9) {'collate nocase' * (source.vendor == 'sqlite')} {primary}, n integer)")
    sql("insert into item values ('AB', 1)")
    for content in ("code,n\nab,2\n", "code,n\ncd,2\nCD,3\n"):
        with pytest.raises(TableError, match=r"collation|UNIQUE"):
            load(content, "update", "code")
    assert load("code,n\nAB,2\ncd,5\n", "update", "code") == Counts(read=2, new=1, changed=1)
    assert sql("select * from item order by n") == [("AB", 2), ("cd", 5)]


def test_text_keys_of_a_new_table_differ_by_case_and_accents(sql, load):
    content = "shop,code,n\nx,Müller,1\nx,Muller,7\nx,müller,{}\n"
    assert load(content.format(4), "update", ["shop", "code"]).new == 3
    assert load(content.format(5), "update", ["shop", "code"]) == Counts(read=3, new=0, changed=1, unchanged=2)
    assert sql("select n from item order by n") == [(1,), (5,), (7,)]


@pytest.mark.parametrize("source", ["postgresql", "mariadb"], indirect=True)
def test_a_float_of_32_bits_takes_only_numbers_whose_digits_it_keeps(sql, load):
    sql("create table item (no integer, a float4)")
    assert load("no,a\n1,0.1\n2,1234.567\n3,-16777216\n4,0\n5,0.10000000149011612\n").new == 5
    with pytest.raises(TableError, match=r"line 2.*more digits than the column keeps"):
        load("no,a\n6,1234567.89\n")
