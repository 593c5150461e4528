import http.client
import re
from urllib.parse import urlencode, urlsplit

from tests.browser import log_in

PROXY = {"SCHEDCAL_BEHIND_HTTPS": "127.0.0.1", "ALLOWED_HOSTS": "calendar.example.org"}


def ask(server, method, path, body=None, source="127.0.0.1", **headers):
    connection = http.client.HTTPConnection("127.0.0.1", urlsplit(server.url).port, source_address=(source, 0))
    forwarded = {"Host": "calendar.example.org", "X-Forwarded-Proto": "https", "X-Forwarded-For": "192.0.2.7"}
    connection.request(method, path, body, forwarded | headers)
    response = connection.getresponse()
    response.text = response.read().decode()
    connection.close()
    return response


def test_behind_an_https_proxy_the_deployment_check_is_clean_and_only_the_proxy_is_believed(site):
    assert "no issues (0 silenced)" in site.manage("check", "--deploy", "--fail-level", "WARNING", env=PROXY).stdout
    server = site.serve("--no-engine", env=PROXY)
    form = ask(server, "GET", "/admin/login/")
    assert "Secure" in form.headers["Set-Cookie"]
    assert "max-age" in form.headers["Strict-Transport-Security"]

    def log_in_with(password):
        fields = {"username": "admin", "password": password}
        fields["csrfmiddlewaretoken"] = re.search(r'csrfmiddlewaretoken" value="(\w+)', form.text)[1]
        headers = {"Origin": "https://calendar.example.org", "Content-Type": "application/x-www-form-urlencoded"}
        cookie = form.headers["Set-Cookie"].partition(";")[0]
        return ask(server, "POST", "/admin/login/", urlencode(fields), Cookie=cookie, **headers).status

    assert log_in_with("wrong") == 200
    assert site.sql("select 1 from axes_accessattempt where ip_address = '192.0.2.7'")
    assert log_in_with(server.password) == 302
    past_the_proxy = ask(server, "GET", "/admin/login/", source="127.0.0.2")
    assert past_the_proxy.headers["Location"] == "https://calendar.example.org/admin/login/"


def test_the_api_docs_work_offline_under_a_policy_that_allows_no_inline_script(site, page):
    server = site.serve("--no-engine")
    log_in(page, server)
    page.goto(f"{server.url}/admin/execution/token/issue/")
    page.get_by_label("User").select_option(label="admin")
    page.get_by_role("button", name="Issue").click()
    token = page.locator("#token").inner_text()
    policy = page.goto(f"{server.url}/api/docs").headers["content-security-policy"]
    assert "default-src 'self';" in policy
    assert "script-src" not in policy
    page.get_by_role("button", name="Authorize").click()
    page.locator(".modal-ux input").fill(token)
    page.locator(".modal-ux").get_by_text("Authorize", exact=True).click()
    page.locator(".modal-ux").get_by_text("Close", exact=True).click()
    page.get_by_text("Can Create Task").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    assert "true" in page.locator(".live-responses-table .microlight").first.inner_text()
