import pytest

from execution.systems import statements


@pytest.mark.parametrize(
    "parts",
    [
        ["select ';'", 'select 1 as "a;b"'],
        ["-- it's a comment; really\nselect 1", "select /* ; */ 2"],
        [
            "create trigger t after insert on a begin update b set n = case when 1 then 2 end; delete from c; end",
            "select 1",
        ],
        ["do $body$ begin perform 1; end $body$", "select $$;$$", r"select E'\';'"],
        ["create function f() returns int begin atomic select 1; end", "select f()"],
        ["create table shift (function text, begin date)", "select 1"],
    ],
)
def test_only_a_semicolon_between_statements_splits(parts):
    assert list(statements.split(";\n".join(parts) + ";\n-- the end\n")) == parts


def test_only_named_placeholders_are_special():
    sql = "select 7 % 2, '%(date)s %s' where name like 'B%' and day = %(date)s -- %(other)s"
    assert statements.bind(sql, {"date": 1}) == (
        "select 7 %% 2, '%%(date)s %%s' where name like 'B%%' and day = %s -- %%(other)s",
        [1],
    )
    assert statements.bind("select 'B%'", {}) == ("select 'B%'", None)


@pytest.mark.parametrize(
    ("sql", "fault"),
    [
        ("select %(day)s", "is unknown"),
        ("select '%(date)s'", "without the quotes"),
        ("select day like '%(date)s%'", "without the quotes"),
        ("do $$ begin perform close(%(date)s); end $$", "without the quotes"),
    ],
)
def test_a_placeholder_that_would_not_be_bound_is_named(sql, fault):
    assert fault in statements.placeholder_fault(sql, {"date"})
