import pytest
from django.db import connections

from execution.steps.errors import RetriableError, StepError, UnknownOutcomeError


@pytest.fixture(params=["sqlite", "postgresql"])
def perform(request, bench, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv("SCHEDCAL_SOURCE_ERP", request.getfixturevalue("postgres").fresh_url())

    def perform(sql):
        bench.perform("sql", source="erp", sql=sql)
        return bench.job.counters["rows"]

    return perform


def test_changed_rows_are_counted_and_a_failed_commit_is_a_plain_message(perform):
    assert perform("create table shop (id integer primary key); insert into shop values (1), (2) returning id") == 2
    assert perform("with more as (select 3) insert into shop select * from more") == 1
    assert perform("select * from shop; with few as (select 1) select * from few") == 0
    perform("create table item (shop integer references shop deferrable initially deferred)")
    with pytest.raises(StepError, match=r"(?i)The transaction failed, and nothing was changed: .*foreign key"):
        perform("insert into item values (9)")


@pytest.mark.parametrize("perform", ["postgresql"], indirect=True)
def test_a_lost_connection_leaves_doubt_only_in_the_commit(perform):
    perform(
        "create table t (a integer);"
        "create function cut() returns trigger language plpgsql as "
        "$$ begin perform pg_terminate_backend(pg_backend_pid()); return null; end $$;"
        "create constraint trigger cut after insert on t initially deferred for each row execute function cut()"
    )
    with pytest.raises(UnknownOutcomeError, match="may have been made"):
        perform("insert into t values (1)")
    connections["SCHEDCAL_SOURCE_ERP"].close()
    with pytest.raises(RetriableError, match="nothing was changed"):
        perform("select pg_terminate_backend(pg_backend_pid())")


def test_what_would_end_the_transaction_or_be_ignored_in_it_is_refused(bench):
    for sql, advice in [
        ("delete from t; ABORT; delete from u", "Leave out"),
        ("start\ntransaction", "Leave out"),
        ("PRAGMA foreign_keys=OFF; drop table shop", "Use a script step"),
    ]:
        assert advice in bench.refusal("sql", source="erp", sql=sql)
    bench.perform("sql", source="erp", sql="pragma foreign_keys = ON; savepoint a; rollback\nto a")
