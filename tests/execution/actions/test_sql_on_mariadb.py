# ruff: noqa: F811
import threading
import tracemalloc

import pytest

from execution.steps.errors import RetriableError, StepError, UnknownOutcomeError
from tests.accounts import CREDIT, DEBIT, Erp, erp  # noqa: F401
from tests.mariadb import running_server


def test_queries_end_and_only_changed_rows_are_counted(erp, capsys):
    assert erp.perform("select 1; select * from account where id = 9; select count(*) into @n from account") == 0
    assert capsys.readouterr().out.splitlines()[:2] == ["select 1: 1 row", "select * from account where id = 9: 0 rows"]
    assert erp.perform("update account set balance = 10; alter table account add note text, algorithm = copy") == 2
    assert erp.perform("replace into account (id) values (1)") == 1
    assert erp.perform("insert into account (id) values (1), (2), (3) on duplicate key update balance = 5") == 3
    assert erp.perform("insert ignore into account (id) values (3), (4)") == 1
    assert erp.perform("create table copied as select * from account; delete from copied returning id") == 8


def test_texts_are_read_as_mariadb_writes_them_and_pipes_join(erp):
    sql = r"""update account set name = 'O\'Brien; 5%' where name like %(company)s || '-%'; # it's the first; only
              update account set name = "漢😀\"; " || %(date)s where id = 3--1-2"""
    assert erp.perform(sql) == 2
    assert erp.execute("select name from account") == [("O'Brien; 5%",), ('漢😀"; 2027-01-05',)]
    assert "write or" in erp.bench.refusal("sql", source="erp", sql="delete from account where id = 1 || id = 2")


@pytest.mark.parametrize(("before", "after"), [("DELIMITER $$\n", "$$\nDELIMITER ;\n"), ("", ";")])
def test_a_procedure_is_created_and_called_and_all_its_results_are_read(erp, capsys, before, after):
    body = f"select count(*) into @n from account; select 1; if @n then {DEBIT}; end if; select * from account;"
    assert erp.perform(f"{before}create procedure post() begin {body} {CREDIT}; end{after} call post(); {DEBIT}") == 3
    assert "call post(): 1 row, 2 rows, 2 rows changed" in capsys.readouterr().out
    assert erp.balances == [8, 21]


def test_a_procedure_that_fails_after_its_first_result_fails_the_step_and_changes_nothing(erp):
    erp.execute(
        f"create procedure post() begin {CREDIT}; select 1; signal sqlstate '45000' set message_text = 'No'; end"
    )
    assert erp.failure(f"{DEBIT}; call post()") == (StepError, "Statement 2 failed, and nothing was changed: No (1644)")
    assert erp.balances == [10, 20]


@pytest.mark.parametrize(
    "committing",
    [
        "create table notes (a int)",
        "truncate old",
        "lock tables account write",
        "execute immediate 'commit'",
        "begin not atomic commit; end",
        "begin not atomic start transaction; end",
        "begin not atomic set autocommit = 1; set autocommit = 0; end",
        "begin not atomic set autocommit = 1; end",
        "call commits()",
    ],
)
def test_after_a_commit_on_the_way_the_outcome_is_unknown_and_says_how_far(erp, committing):
    erp.execute("create table old (a int)", "create procedure commits() commit")
    kind, message = erp.failure(f"{DEBIT}; {committing}; {CREDIT}; select absent")
    assert (kind, erp.balances) == (UnknownOutcomeError, [9, 20])
    assert message.startswith("Statement 4 failed: Unknown column")
    assert "statements 1 to 2 may have been committed" in message


@pytest.mark.parametrize(
    ("sql", "kind", "balances"),
    [
        (f"{DEBIT}; create table account (a int)", UnknownOutcomeError, [9, 20]),
        (f"begin not atomic {DEBIT}; commit; {CREDIT}; select absent; end", UnknownOutcomeError, [9, 20]),
        ("drop table old, absent", UnknownOutcomeError, [10, 20]),
        ("select count(*) from account; create table account (a int)", StepError, [10, 20]),
        (f"{DEBIT}; create tabel notes (a int)", StepError, [10, 20]),
        (f"{DEBIT}; create temporary table few (a int); savepoint a; do 1; rollback to a; do a", StepError, [10, 20]),
        (f"{DEBIT}; begin not atomic rollback; end; {CREDIT}", StepError, [10, 20]),
        (f"{DEBIT}; begin not atomic rollback; {CREDIT}; commit; end", UnknownOutcomeError, [10, 21]),
    ],
)
def test_nothing_was_changed_is_said_only_where_it_is_true(erp, sql, kind, balances):
    erp.execute("create table old (a int)")
    raised, message = erp.failure(sql)
    assert (raised, "nothing was changed" in message, erp.balances) == (kind, kind is StepError, balances)


@pytest.mark.parametrize("engine", ["MyISAM", "Aria", "Memory"])
def test_a_write_to_a_table_without_transactions_stays_and_is_told(erp, engine):
    erp.execute(
        f"create table journal (a int unique) engine = {engine}",
        "create procedure nothing() do 1",
        "create trigger noted after delete on account for each row insert into journal values (old.id + 10)",
    )
    for sql in (
        "insert into journal values (1), (1)",
        "insert into journal values (2); call nothing(); select absent",
        "delete from account where id = 1; select absent",
    ):
        kind, message = erp.failure(sql)
        assert (kind, "without transactions (journal)" in message) == (UnknownOutcomeError, True)
    assert erp.failure("update account set balance = (select max(a) from journal); select absent")[0] is StepError
    assert (erp.execute("select a from journal order by a"), erp.balances) == ([(1,), (2,), (11,)], [10, 20])


@pytest.mark.parametrize(
    ("sql", "kind"),
    [
        (f"{DEBIT}; {CREDIT}", RetriableError),
        (f"begin not atomic {DEBIT}; {CREDIT}; end", RetriableError),
        (f"create table notes (a int); {DEBIT}; {CREDIT}", UnknownOutcomeError),
        (f"begin not atomic delete from old; commit; {DEBIT}; {CREDIT}; end", UnknownOutcomeError),
        (f"insert into journal values (1); {DEBIT}; {CREDIT}", UnknownOutcomeError),
    ],
)
def test_a_deadlock_is_retriable_unless_something_stays(erp, sql, kind):
    erp.execute("create table old (a int)", "create table journal (a int) engine = MyISAM")
    with erp.deadlock():
        raised, message = erp.failure(sql)
    assert (raised, "eadlock" in message, erp.balances) == (kind, True, [10, 20])


def test_a_lock_timeout_is_retriable_and_takes_the_earlier_statements_back(erp):
    with erp.server.connect(erp.name) as other:
        other.begin()
        other.cursor().execute(CREDIT)
        assert erp.failure(f"set innodb_lock_wait_timeout = 0; {DEBIT}; {CREDIT}")[0] is RetriableError
        assert erp.failure("set lock_wait_timeout = 0; truncate account")[0] is RetriableError
    assert erp.balances == [10, 20]


@pytest.mark.parametrize(
    ("before", "kind"),
    [(DEBIT, RetriableError), ("truncate old", UnknownOutcomeError), ("delete from journal", UnknownOutcomeError)],
)
def test_a_lost_connection_is_retriable_unless_something_stays(erp, before, kind):
    erp.execute("create table old (a int)", "create table journal (a int) engine = MyISAM")
    (thread := threading.Thread(target=lambda: erp.execute(f"kill {erp.wait_for('do sleep(30)')}"))).start()
    assert (erp.failure(f"{before}; do sleep(30)")[0], erp.balances) == (kind, [10, 20])
    thread.join()


def test_a_server_that_dies_in_the_commit_leaves_doubt_although_it_then_refuses_connections(bench, monkeypatch):
    # The commit waits for a second one to share its write with.
    with running_server("--log-bin", "--binlog-commit-wait-usec=30000000") as server:
        erp = Erp(bench, server, monkeypatch)
        erp.execute("set global binlog_commit_wait_count = 2")
        (thread := threading.Thread(target=lambda: (erp.wait_for("COMMIT"), server.stop(crash=True)))).start()
        kind, message = erp.failure(DEBIT)
        thread.join()
    assert (kind, "may have been made" in message) == (UnknownOutcomeError, True)


def test_the_servers_warnings_are_in_the_output_and_nothing_is_cut(erp, capsys):
    erp.perform("select '7 boxes' + 1; begin not atomic signal sqlstate '01000' set message_text = 'Low stock'; end")
    output = capsys.readouterr().out
    assert "WARNING: Truncated incorrect DOUBLE value: '7 boxes' (1292)" in output
    assert "WARNING: Low stock (1642)" in output
    assert "too long" in erp.failure("update account set name = repeat('x', 21)")[1]
    assert "Division by 0" in erp.failure("update account set balance = 1 / 0")[1]


def test_a_long_result_is_counted_in_flat_memory(erp, capsys):
    erp.perform("select 1")
    tracemalloc.start()
    erp.perform("select repeat('x', 2000) from seq_1_to_20000")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert ": 20,000 rows" in capsys.readouterr().out
    assert peak < 10_000_000


def test_sql_that_was_saved_before_the_source_was_known_is_checked_before_it_runs(erp, monkeypatch):
    monkeypatch.setattr("execution.actions.sql.Sql.faults", lambda *_: {})
    assert "No statement was run. Leave out" in erp.failure(rf"{DEBIT}; select '\''; commit")[1]
    assert erp.balances == [10, 20]
