import codecs

import pytest


@pytest.mark.parametrize("page", ["run", "auditrecord"])
def test_a_periods_csv_begins_with_the_mark_by_which_excel_knows_utf_8(admin_client, page):
    answer = admin_client.get(f"/admin/execution/{page}/export/?first=2027-01-01&last=2027-01-31")
    assert answer.getvalue().startswith(codecs.BOM_UTF8)
