import os

from tests.installation import nightly

AGE = "update execution_run set date = '2020-01-01', slot = '2020-01-01', ended = '2020-01-01 22:00:00'"


def test_a_site_that_only_cron_drives_is_pruned_when_it_is_time_and_the_history_says_so(site):
    site.apply(nightly("a"))
    site.night()
    assert not (site.home / "pruned").exists()
    site.sql(AGE)
    (site.home / "pruned").touch()
    os.utime(site.home / "pruned", (0, 0))
    site.sql("update execution_run set night_id = null")
    site.night()
    assert site.states("a") == []
    assert site.sql("select text from execution_engineevent") == [("Pruned: runs 1.",)]
    assert (site.home / "pruned").stat().st_mtime > 0
    assert site.manage("prune").stdout == "Pruned: nothing.\n"
