import io
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import pytest
from django.core.files.storage import FileSystemStorage
from django.core.paginator import Paginator

from execution.tables import Spool, TableError, write_spool


def spooled(columns, rows):
    write_spool(file := io.BytesIO(), columns, rows)
    return file


def test_every_type_comes_back_as_it_was():
    row = (None, "", "ü\0\ud800", 2**70, 0.1, float("nan"), Decimal("1.50"), True, date(1, 1, 1), time(8, 0, 0, 5))
    row += (datetime(2027, 1, 5), datetime(2027, 1, 5, tzinfo=UTC), timedelta(-1, 2, 3), b"\0", UUID(int=1))
    row += (["n", "1"], {"a": [{"b": None}, Decimal(1)]}, [])
    assert repr(list(Spool(spooled(["a"] * len(row), [row])))) == repr([row])


def test_a_spool_with_no_rows_keeps_its_columns():
    spool = Spool(spooled(["a", "ü"], []))
    assert (spool.columns, len(spool), list(spool), spool.page(0, 10)) == (["a", "ü"], 0, [], [])


@pytest.mark.parametrize("offset", [0, 1, 249, 250, 990, 1000, 5000, 10**30])
def test_a_page_can_begin_anywhere(offset):
    rows = [(n,) for n in range(1000)]
    assert Spool(spooled(["a"], rows)).page(offset, 300) == rows[offset : offset + 300]


def test_a_page_reads_only_its_own_part_of_the_file():
    class Metered(io.BytesIO):
        taken = 0

        def read(self, size):
            self.taken += size
            return super().read(size)

    file = Metered(spooled(["a"], ((n,) for n in range(50_000))).getvalue())
    assert Spool(file).page(49_000, 2) == [(49_000,), (49_001,)]
    assert file.taken < len(file.getvalue()) / 50


def test_djangos_paginator_pages_a_spool_in_its_storage(tmp_path):
    storage = FileSystemStorage(tmp_path, base_url="/")
    with storage.open(storage.save("list", spooled(["a"], [(n,) for n in range(7)]))) as file:
        assert list(Paginator(Spool(file), 3).page(2)) == [(3,), (4,), (5,)]


def test_a_spool_that_was_cut_off_or_changed_is_reported():
    whole = spooled(["a"], [(n,) for n in range(20)]).getvalue()
    for damaged in [*(whole[:end] for end in range(len(whole))), whole[:25] + b"xx" + whole[27:]]:
        with pytest.raises(TableError, match="damaged"):
            list(Spool(io.BytesIO(damaged)))
