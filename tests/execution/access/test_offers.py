from calendars.rights import Actor
from execution.access.offers import has_reports
from execution.models import Run
from tests.reporting import OFFER, SALES, clerk, offer

COMPANIES = [{"code": "DE01"}, {"code": "DK01"}]


def log():
    return list(Run.objects.order_by("id").values_list("company", "state", "message"))


def test_a_group_runs_only_for_its_users_companies(desk):
    desk.apply(companies=COMPANIES)
    clerk(companies=["DK01"])
    desk.apply(offer(companies="all"), reports=[SALES])
    desk.night()
    assert log() == [("DK01", "succeeded", "")]


def test_the_slot_of_a_user_with_no_company_has_its_line_in_the_log(desk):
    clerk()
    desk.apply(offer(companies=["DE01"]), reports=[SALES], companies=COMPANIES)
    desk.night()
    ((company, state, message),) = log()
    assert (company, state) == ("", "blocked")
    assert "none of the companies" in message


def test_a_company_that_is_taken_away_while_the_run_waits_blocks_it(desk):
    desk.apply(companies=COMPANIES)
    user = clerk(companies=["DE01"])
    desk.apply(offer(companies="all"), reports=[SALES])
    _, engine = desk.open_night()
    user.profile.companies.clear()
    desk.work(engine)
    assert log() == [("DE01", "blocked", "DE01 is no longer a company of sales1.")]


def test_an_entry_without_roles_is_offered_to_nobody_yet_its_groups_run(desk):
    owner, other = clerk(), clerk("sales2")
    desk.apply(offer(roles=[]), reports=[SALES])
    desk.night()
    assert log() == [("", "succeeded", "")]
    assert [has_reports(Actor.of(user)) for user in (owner, other)] == [True, False]
    desk.apply(OFFER)
    assert has_reports(Actor.of(other))
