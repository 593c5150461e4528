import pytest

from execution.systems import dialects
from execution.systems.dialects import ALL, MARIADB, ORACLE, POSTGRESQL, SQL_SERVER, SQLITE
from execution.systems.sql_faults import query_fault, statements_fault, writing_fault

OF_ONE_DIALECT = [
    (MARIADB, r"update t set a = 'it\'s; commit', b = %(date)s # or '%(date)s'"),
    (MARIADB, "delimiter $$\ncreate procedure p() begin start transaction; commit; end$$\ndelimiter ;"),
    (MARIADB, "begin not atomic do 1; end"),
    (POSTGRESQL, "do $$ begin perform 1; end $$; select /* /* */ ; commit */ 1"),
    (SQLITE, "select [a; commit], [it's], %(date)s, 'x'"),
    (SQL_SERVER, "if 1 = 1 begin delete t; end;\ngo\ncreate or alter proc p as begin tran; commit"),
    (ORACLE, "begin close_month(%(date)s); end;\n/"),
]


@pytest.mark.parametrize(("dialect", "sql"), OF_ONE_DIALECT)
def test_what_is_right_in_the_sources_dialect_is_saved_also_where_that_is_unknown(dialect, sql):
    assert statements_fault(sql, {"date"}, [dialect]) == statements_fault(sql, {"date"}, ALL) == ""


@pytest.mark.parametrize(
    ("sql", "fault"),
    [
        ("begin; delete from t; commit;", "Leave out"),
        ("begin transaction; delete from t", "Leave out"),
        ("delete from t; rollback", "Leave out"),
        ("select '%(date)s'", "without the quotes"),
        ("select %(day)s", "is unknown"),
        ("-- nothing", "no statement"),
    ],
)
def test_what_is_wrong_everywhere_is_refused_without_knowing_the_source(sql, fault):
    assert fault in statements_fault(sql, {"date"}, ALL)


@pytest.mark.parametrize(
    ("dialect", "sql"),
    [
        (MARIADB, r"select '\''; commit"),
        (MARIADB, "/*!50000 commit */"),
        (MARIADB, "set @a = 1, @@autocommit = 1"),
        (SQL_SERVER, "delete t begin tran delete u"),
        (SQL_SERVER, "begin try delete t end try begin catch rollback end catch"),
    ],
)
def test_each_dialects_own_way_to_end_the_transaction_is_refused(dialect, sql):
    assert "Leave out" in statements_fault(sql, set(), [dialect])


def test_the_urls_of_a_source_and_its_companies_tell_its_dialects(monkeypatch):
    assert dialects.possible("crm") == ALL
    monkeypatch.setenv("SCHEDCAL_SOURCE_CRM", "mssql://a:b@127.0.0.1/crm")
    monkeypatch.setenv("SCHEDCAL_SOURCE_CRM__AT01", "sqlite:///crm.sqlite")
    monkeypatch.setenv("SCHEDCAL_SOURCE_CRM2", "postgres:///crm")
    assert dialects.possible("crm") == (SQLITE, SQL_SERVER)


@pytest.mark.parametrize(
    ("condition", "is_refused"),
    [
        ("a = 1 || b = 2", True),
        ("(a = 1) || (b is null)", True),
        ("a like 'x%' || (b > 2 and c < 3)", True),
        ("id = 1 || isnull(t)", True),
        ("v = 0 and (a || b = 1)", True),
        ("a || b", True),
        ("a || `b` order by 1", True),
        ("state = 'open' || overdue", True),
        ("state = 'open' || 'x' = kind", True),
        ("not (a || b)", True),
        ("exists (select 1 from u join v on u.a || v.b)", True),
        ("case when a then b end || c", True),
        ("1 group by a having min(b) || max(c)", True),
        ("1 order by if(a || b, 1, 2)", True),
        ("1 order by case when a || b then 1 end", True),
        ("1 order by if(a, b || c, d) || e, case when a then b || c else d || e end || f", False),
        ("a in (select b || c from u)", False),
        ("code like %(date)s || '-%' and concat(a, b) = 'xy'", False),
        ("code like '%' || name || '%' or 'A' || id = code or a || ' ' || b = c", False),
        ("a = 'x' || case when b = 1 then 'y' end || if(c = 1, 'y', 'n') || '.'", False),
        ("e = '|| f = 1'", False),
    ],
)
def test_pipes_between_conditions_are_refused_on_mariadb(condition, is_refused):
    assert ("write or" in query_fault(f"select * from t where {condition}", {"date"}, [MARIADB])) is is_refused


@pytest.mark.parametrize(
    ("body", "is_refused"),
    [
        ("if a || b then do 1; end if", True),
        ("if (a) || b then do 1; end if", True),
        ("while a || b do do 1; end while", True),
        ("if (a) then set c = a || b; end if; set c = a || b", False),
        ("insert into t select a || b from u where c on duplicate key update d = a || b", False),
    ],
)
def test_pipes_in_the_conditions_of_a_procedure_are_refused_too(body, is_refused):
    assert ("concat(a, b)" in statements_fault(f"begin not atomic {body}; end", set(), [MARIADB])) is is_refused


def test_a_reports_parameter_is_text_after_like_and_may_be_a_truth_value_elsewhere():
    assert query_fault("select * from t where name like '%' || %(end)s", {"end"}, [MARIADB]) == ""
    assert "write or" in query_fault("select * from t where due || %(all)s", {"all"}, [MARIADB])


def test_setting_autocommit_is_refused_by_its_name():
    assert "Leave out `set autocommit`" in statements_fault("set autocommit=1", set(), [MARIADB])


@pytest.mark.parametrize(
    "sql",
    [
        "select 1 delete from t",
        "select 1delete from t commit",
        "select 1.eupdate t set a = 1",
        "select * into copied from t",
        "with few as (select 1 a) merge t using few on 1 = 1 when matched then delete",
        "select 1 exec wipe",
        "select next /**/ value for numbers",
        "select * from openquery(other, 'delete from t')",
        "select 1; wipe",
        "select 1\ngo\nselect 2",
        "select 1 as [']--\n, 2 disable trigger all on t --']",
    ],
)
def test_a_query_on_sql_server_can_hold_nothing_that_writes(sql):
    assert "only reads" in writing_fault(sql, SQL_SERVER)


def test_a_query_on_sql_server_may_name_such_words():
    sql = ";with a as (select [update], last_update, 'delete' b from t with (nolock)) select top 5 * from a; -- exec"
    assert writing_fault(sql, SQL_SERVER) == ""
