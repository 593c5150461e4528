"""The firm's login, against a real provider."""

import base64
import hashlib
import re
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
import time_machine
from django.contrib.auth.models import Group as Role
from django.contrib.auth.models import User
from django.test import Client, RequestFactory
from django.utils import timezone

from calendars.documents.faults import Refused
from calendars.models import Company
from calendars.models.profile import companies_of_user
from calendars.rights import company_limit
from execution.access import masking
from execution.access.administrators import keeping_an_administrator
from execution.models.access import AuditRecord
from execution.models.feed import FeedLink
from execution.models.logins import FactorRequirement, ProviderGroup, ProviderIdentity
from execution.systems.errors import StepError
from schedcal.login import provider as flow
from tests.forms import Page, strict_browser_of
from tests.programs import Program, user_with
from tests.provider import running
from tests.servers import HOST, free_port

GUID = "0760b6cf-170e-4a14-91b3-4b78e0739963"
START, GROUPS = "/admin/login/firm/", "/admin/execution/providergroup/"


@pytest.fixture(scope="module")
def server():
    with running() as provider:
        yield provider


@pytest.fixture
def firm(server, db, settings):
    settings.SCHEDCAL_OIDC = settings.SCHEDCAL_OIDC | server.register("http://testserver", "https://testserver")
    server.edits.clear()
    gives("/ops", "operator"), gives(GUID, "viewer"), gives("/de", company="DE01"), gives("/it", "administrator")
    server.knows("s1", preferred_username="anna", email="anna@example.org", given_name="Anna", groups=["/ops", "/de"])
    return server


def gives(name, role=None, company=None):
    group = ProviderGroup.objects.create(name=name)
    group.roles.set(Role.objects.filter(name=role))
    group.companies.set([Company.objects.get_or_create(code=company)[0]] if company else [])


def browser():
    return Client(enforce_csrf_checks=True, headers={"Origin": "http://testserver"})


def is_in(client):
    return client.get("/admin/offers/").status_code == 200


def rights_of(name):
    user = User.objects.get(username=name)
    return sorted(map(str, user.groups.all())), companies_of_user(user)


def test_a_first_login_makes_a_user_with_the_rights_of_their_groups_and_leads_where_they_were_going(firm):
    login = Page.at(anna := browser(), "/admin/pending/?days=2")
    page = firm.log_in(anna, "s1", login.html.find("a", string="Use the firm's login")["href"])
    assert (page.url, rights_of("anna")) == ("/admin/pending/?days=2", (["operator"], ["DE01"]))
    assert "Change password" not in page.html.get_text()
    asked, verifier = firm.asked["/oauth2/authorize"], firm.asked["/oauth2/token"]["code_verifier"]
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
    assert (asked["code_challenge_method"], asked["code_challenge"]) == ("S256", challenge)
    trail = [(each.by, str(each), each.changes) for each in AuditRecord.objects.order_by("id")]
    assert ("the provider (via the firm's login)", "User anna changed", [["Roles", "", "operator"]]) in trail
    assert trail[-1][1:] == ("User anna logged in", [["With", "", "The firm's login"], ["Address", "", HOST]])


def test_the_way_back_is_https_where_the_site_is_and_never_leads_elsewhere(firm):
    address = (anna := browser()).get(f"{START}?next=//elsewhere.example/", secure=True)["Location"]
    assert anna.get(firm.answer(address, sub="s1"), secure=True)["Location"] == "/admin/"
    assert firm.asked["/oauth2/token"]["redirect_uri"] == "https://testserver/admin/login/firm/done/"


def test_each_login_follows_the_groups_and_a_new_name_makes_no_new_user(firm):
    firm.log_in(browser(), "s1")
    before = AuditRecord.objects.count()
    firm.log_in(browser(), "s1")
    assert AuditRecord.objects.count() == before + 1
    firm.knows("s1", preferred_username="a.berg", email="berg@example.org", family_name="Berg", groups=[GUID.upper()])
    firm.log_in(browser(), "s1")
    assert list(User.objects.values_list("username", "last_name", "email")) == [("anna", "Berg", "berg@example.org")]
    assert rights_of("anna") == (["viewer"], [])
    assert AuditRecord.objects.filter(changes=[["Roles", "operator", ""]]).exists()


def test_a_limit_to_own_companies_outlasts_the_last_company(firm):
    limit = company_limit()
    Role.objects.create(name="local").permissions.add(limit)
    gives("/at", "local", "AT01")
    for groups, is_limited in [(["/at"], True), ([], True), ([], True), (["/de"], False)]:
        firm.knows("s1", preferred_username="anna", groups=["/ops", *groups])
        firm.log_in(browser(), "s1")
        assert ("calendars.own_companies_only" in User.objects.get().get_all_permissions()) == is_limited


@pytest.mark.parametrize("role_before", [None, "local"])
def test_a_limit_that_a_login_group_gains_holds_at_once(firm, role_before):
    for name in ("local", "branch"):
        (role := Role.objects.create(name=name)).permissions.add(company_limit())
    gives("/at", role_before, "AT01")
    firm.knows("s1", preferred_username="anna", groups=["/ops", "/at"])
    firm.log_in(anna := browser(), "s1")
    program, admin = Program(User.objects.get()), strict_browser_of(user_with("chief", "administrator"))
    Page.at(admin, f"{GROUPS}{ProviderGroup.objects.get(name='/at').pk}/change/").press("Save", {"roles": [role.pk]})
    program("GET", "runs", status=401)
    assert not is_in(anna)
    firm.log_in(anna, "s1")
    assert (rights_of("anna"), is_in(anna)) == ((["branch", "operator"], ["AT01"]), True)


def test_nobody_takes_over_an_account_by_its_name_or_address(firm):
    local = User.objects.create_superuser("Anna", "anna@example.org", "sound")
    firm.knows("s2", preferred_username="anna", email="anna@example.org", groups=[GUID])
    firm.knows("s3", preferred_username="<b>Ö Ü\0", email="anna@example.org", email_verified=False, groups=GUID)
    firm.knows("s4", email="no address", groups=[GUID, 7, None])
    for subject in ("s1", "s2", "s3", "s4"):
        firm.log_in(browser(), subject)
    assert list(ProviderIdentity.objects.order_by("subject").values_list("user__username", "user__email")) == [
        *(("anna-2", "anna@example.org"), ("anna-3", "anna@example.org"), ("b-Ö-Ü", ""), ("no-address", ""))
    ]
    assert User.objects.get(is_superuser=True, last_login=None, groups=None) == local
    ProviderIdentity.objects.update(issuer="https://former.example")
    assert "Logged in as anna-4" in firm.log_in(browser(), "s1").html.get_text()


@pytest.mark.parametrize(
    ("claims", "told"),
    [
        ({"groups": ["/de", "/OPS", "ops", "<i>"]}, "Your groups /OPS /de <i> ops"),
        ({}, "sent no claim named groups"),
        ({"_claim_names": {"groups": "src1"}}, "more groups than"),
    ],
)
def test_without_a_role_nobody_gets_in_and_all_that_they_had_ends(firm, claims, told):
    firm.log_in(earlier := browser(), "s1")
    program, feed = Program(anna := User.objects.get()), FeedLink.issue(anna, "Phone")
    for subject in ("s1", "newcomer"):
        firm.knows(subject, **claims)
        page = firm.log_in(client := browser(), subject)
        assert (page.status, is_in(client)) == (403, False)
        assert "None of your groups" in page.text
        assert told in page.text
    assert (User.objects.count(), rights_of("anna"), is_in(earlier)) == (1, ([], []), False)
    program("GET", "to-dos", status=401)
    assert FeedLink.opened_by(feed) is None
    assert AuditRecord.objects.filter(verb="refused").count() == 2


@pytest.mark.parametrize(
    ("claim", "claims"),
    [
        ("realm_access.roles", {"realm_access": {"roles": ["/ops"]}, "groups": ["/it"]}),
        ("https://example.org/groups", {"https://example.org/groups": ["/ops"]}),
    ],
)
def test_the_claim_and_the_scopes_can_be_set(firm, settings, claim, claims):
    settings.SCHEDCAL_OIDC |= {"GROUPS_CLAIM": claim, "SCOPES": "profile, phone"}
    firm.knows("s1", preferred_username="anna", **claims)
    firm.log_in(browser(), "s1")
    assert (rights_of("anna")[0], firm.asked["/oauth2/authorize"]["scope"]) == (["operator"], "openid profile phone")


def test_groups_that_the_id_token_lacks_are_asked_for(firm):
    firm.knows("s1", preferred_username="anna", email="anna@example.org")
    firm.edits["/userinfo"] = lambda claims: claims | {"groups": ["/ops"]}
    firm.log_in(browser(), "s1")
    assert rights_of("anna")[0] == ["operator"]


def test_a_user_who_may_not_log_in_stays_out(firm):
    firm.log_in(browser(), "s1")
    User.objects.update(is_active=False)
    assert "switched off" in firm.log_in(anna := browser(), "s1").text
    assert (is_in(anna), User.objects.get().is_active) == (False, False)


def test_a_login_lasts_ten_hours_and_tokens_and_feeds_a_week_after_the_last(firm):
    firm.log_in(anna := browser(), "s1")
    program, feed, now = Program(user := User.objects.get()), FeedLink.issue(user, "Phone"), timezone.now()
    for hours, has_login, has_token in [(9, True, True), (11, False, True), (169, False, False)]:
        with time_machine.travel(now + timedelta(hours=hours)):
            assert is_in(anna) == has_login
        ProviderIdentity.objects.update(admitted=now - timedelta(hours=hours))
        program("GET", "runs", status=200 if has_token else 401)
        assert bool(FeedLink.opened_by(feed)) == has_token
    firm.log_in(anna, "s1")
    program("GET", "runs")


def test_a_providers_user_gets_no_password_and_no_second_factor_here(firm, settings, mailoutbox):
    FactorRequirement.objects.create(role=Role.objects.get(name="operator"))
    firm.log_in(anna := browser(), "s1")
    assert is_in(anna)
    assert Page.at(anna, "/admin/password_change/").forms == []
    FactorRequirement.objects.all().delete()
    user, admin = User.objects.get(), strict_browser_of(User.objects.create_superuser("admin", password="sound"))
    typed = {"new_password": "a sound password 1", "groups": [], "companies": [], "printer": "hall"}
    assert Page.at(admin, f"/admin/auth/user/{user.pk}/change/").press("Save", typed).messages == ["anna was saved."]
    user.refresh_from_db()
    assert (user.has_usable_password(), rights_of("anna")) == (False, (["operator"], ["DE01"]))
    settings.SENDS_MAIL = True
    Page.at(browser(), "/admin/password_reset/").press("Mail me the link", {"email": user.email})
    assert [("firm's login" in mail.body, "http" in mail.body) for mail in mailoutbox] == [(True, False)]
    user.set_password("a sound password 1")
    with pytest.raises(Refused, match="cannot have a password"):
        user.save()


def test_the_last_local_administrator_stays(firm):
    local = user_with("chief", "administrator", password="sound")
    firm.knows("s1", groups=["/it"])
    firm.log_in(browser(), "s1")
    with pytest.raises(Refused, match="firm's login do not count"), keeping_an_administrator():
        local.groups.clear()


def test_what_a_login_group_loses_goes_at_once_and_what_it_gains_comes_with_a_login(firm):
    firm.log_in(anna := browser(), "s1")
    admin, viewer = strict_browser_of(user_with("chief", "administrator")), Role.objects.get(name="viewer").pk
    assert "http://testserver/admin/login/firm/done/" in Page.at(admin, GROUPS).text
    assert "already exists" in Page.at(admin, f"{GROUPS}add/").press("Save", {"name": GUID.upper()}).text
    company_group = f"{GROUPS}{ProviderGroup.objects.get(name='/de').pk}"
    Page.at(admin, f"{company_group}/change/").press("Save", {"roles": [viewer], "companies": []})
    assert rights_of("anna") == (["operator"], [])
    Page.at(admin, f"{GROUPS}{ProviderGroup.objects.get(name='/ops').pk}/delete/").press("Delete")
    assert (rights_of("anna"), is_in(anna)) == (([], []), False)
    firm.log_in(anna, "s1")
    assert rights_of("anna") == (["viewer"], [])
    assert AuditRecord.objects.filter(kind="Login group", by__startswith="chief").count() == 3
    manager = user_with("manager", permissions=["auth.change_user", "auth.change_group"])
    assert strict_browser_of(manager).get(f"{GROUPS}add/").status_code == 403


def test_a_denied_consent_back_and_a_double_click_each_have_a_way_on(firm):
    anna = browser()
    denied = Page.at(anna, firm.answer(anna.get(START)["Location"], action="deny"))
    assert not is_in(anna)
    first, second = anna.get(START)["Location"], anna.get(START)["Location"]
    way_back = firm.answer(first, sub="s1")
    stranger = Page.at(other := browser(), way_back)
    assert (stranger.status, is_in(other)) == (400, False)
    for url in (way_back, way_back, firm.answer(second, sub="s1")):
        assert Page.at(anna, url).url == "/admin/"
    assert User.objects.count() == 1
    assert denied.html.find("a", string="Try again")
    assert "cancelled" in denied.text


def test_only_the_answer_to_a_login_of_this_browser_is_quoted(firm):
    state = re.search("state=[^&]+", (anna := browser()).get(START)["Location"])[0]
    denial = f"{START}done/?error=access_denied&error_description=Not+assigned&{state}"
    assert ["Not assigned" in Page.at(each, denial).text for each in (browser(), anna)] == [False, True]


def test_what_was_typed_outlives_a_login_at_the_provider(firm):
    firm.log_in(anna := browser(), "s1")
    form = Page.at(anna, "/admin/calendars/category/add/").form()
    del anna.cookies["sessionid"]
    leaving = form.press("Save", {"code": "A"}).press("Use the firm's login")
    again = Page.at(anna, firm.answer(leaving.response["Refresh"].removeprefix("0; url="), sub="s1"))
    assert again.press("Send it again").messages == ["A was saved."]


@pytest.mark.parametrize(
    ("path", "edit"),
    [
        ("/oauth2/token", lambda token: token | {"id_token": token["id_token"][:-8] + "AAAAAAAA"}),
        ("/oauth2/token", lambda token: token | {"id_token": "nonsense"}),
        ("/oauth2/token", lambda token: {name: token[name] for name in token if name != "id_token"}),
        ("/jwks", lambda keys: {}),
        ("/.well-known/openid-configuration", lambda about: about | {"issuer": "https://other.example"}),
        ("/.well-known/openid-configuration", lambda about: []),
    ],
)
def test_a_faulty_answer_lets_nobody_in(firm, path, edit):
    way_back = firm.answer((anna := browser()).get(START)["Location"], sub="s1")
    firm.edits[path] = edit
    assert (Page.at(anna, way_back).status, User.objects.count()) == (403, 0)


def test_an_id_token_for_another_login_lets_nobody_in(firm):
    address = (anna := browser()).get(START)["Location"].replace("nonce=", "nonce=other")
    assert "nonce" in Page.at(anna, firm.answer(address, sub="s1")).text
    assert not is_in(anna)


def test_a_provider_that_is_down_or_wrongly_set_leaves_the_local_login(firm, settings):
    User.objects.create_superuser("admin", password="sound")
    sound = settings.SCHEDCAL_OIDC
    settings.SCHEDCAL_OIDC = sound | {"CLIENT_SECRET": "expired"}
    assert "invalid_client" in firm.log_in(browser(), "s1").text
    for wrong, told in [
        ({"ISSUER": f"http://{HOST}:{free_port()}"}, "does not answer"),
        ({"ISSUER": f"{firm.url}/realms/none"}, "404"),
        ({"ISSUER": "no address"}, "must begin with https://"),
        ({"CLIENT_SECRET": ""}, "lacks SCHEDCAL_OIDC_CLIENT_SECRET"),
    ]:
        settings.SCHEDCAL_OIDC = sound | wrong
        assert told in Page.at(client := browser(), START).text
        assert Page.at(client, "/admin/").press("Log in", {"username": "admin", "password": "sound"}).url == "/admin/"


def test_a_provider_that_hangs_holds_only_half_of_the_servers_threads(firm, settings, monkeypatch):
    monkeypatch.setattr(flow, "TIMEOUT_SECONDS", 300)
    with ThreadPoolExecutor() as pool, socket.create_server((HOST, 0)) as silent:
        settings.SCHEDCAL_OIDC |= {"ISSUER": f"http://{HOST}:{silent.getsockname()[1]}"}
        waiting = [pool.submit(flow.begin, RequestFactory().get(START), "", {}) for _ in range(4)]
        calls = [silent.accept()[0] for _ in waiting]
        answers = Page.at(browser(), "/admin/login/").status, Page.at(browser(), START).status
        for call in calls:
            call.close()
    assert answers == (200, 503)
    assert {str(each.exception()) for each in waiting} == {flow.NO_ANSWER}


def test_the_secret_is_masked_and_no_step_is_given_it(bench, monkeypatch):
    monkeypatch.setenv("SCHEDCAL_OIDC_CLIENT_SECRET", "for the pages alone")
    masking.confidential_texts.cache_clear()
    assert masking.mask("It is for the pages alone.") == f"It is {masking.MASK}."
    bench.perform("command", run='test -z "${SCHEDCAL_OIDC_CLIENT_SECRET:-}"')
    with pytest.raises(StepError, match="is not set"):
        bench.job.secret("SCHEDCAL_OIDC_CLIENT_SECRET")
    masking.confidential_texts.cache_clear()
