import pytest
from django.db import DataError

from execution.systems import sources


@pytest.mark.parametrize("scheme", ["mysql", "mariadb"])
def test_either_scheme_gives_a_session_that_joins_texts_and_cuts_none(bench, mariadb, monkeypatch, scheme):
    monkeypatch.setenv("SCHEDCAL_SOURCE_ERP", mariadb.fresh_url().replace("mysql", scheme, 1))
    with sources.connect("erp").cursor() as cursor:
        cursor.execute("select 'a' || 'b'")
        assert cursor.fetchone() == ("ab",)
        cursor.execute("create table codes (code char(2)) engine = MyISAM")
        with pytest.raises(DataError, match="too long"):
            cursor.execute("insert into codes values ('ab'), ('abc')")
