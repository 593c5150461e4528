"""Follows the demo's links to one page of each kind. The fixture `page` watches the console and other hosts.

With EVERY_PAGE=1 it goes to all kinds, which takes three times as long.
"""

import os
import re
from importlib import resources
from urllib.parse import urlsplit

from django.urls import resolve

from tests.browser import log_in

AXE = (resources.files("axe_playwright_python") / "axe.min.js").read_text(encoding="utf-8")
DESKTOP, PHONE = {"width": 1366, "height": 900}, {"width": 360, "height": 740}
LINKS = "[...document.links].filter(a => a.pathname.startsWith('/admin/') && !a.hash).map(a => a.href)"
SERIOUS = """async ([context, options]) => (await axe.run(context, {resultTypes: ["violations"], ...options}))
    .violations.filter(found => ["serious", "critical"].includes(found.impact))
    .map(found => `${found.id}: ${found.nodes[0].html}`)"""
# Axe takes its time for each element. Of a long list it gets the first rows, and it gets the menu once.
LATER_ROWS = "tbody tr:nth-child(n + 7)"
# The other kinds are put together from the same parts as these.
KINDS = {
    *("order", "orders", "saved_lists", "saved_list", "plan", "plan week", "plan day", "pending", "repair_night"),
    *("calendars_entry_changelist", "calendars_entry_change", "entry_trends", "entry_why", "execution_run_change"),
    *("calendars_site_changelist", "offers", "switches", "connections"),
}


def kind_of(url):
    parts = urlsplit(url)
    return " ".join([resolve(parts.path).url_name, *re.findall(r"view=(week|day)", parts.query)])


def faults_of(page, *, with_menu=False):
    """In the light on a desktop, then in the dark on a phone."""
    context = {"exclude": [LATER_ROWS, *([] if with_menu else ["#menu"])]}
    page.evaluate(AXE)
    faults = page.evaluate(SERIOUS, [context, {}])
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    changed = ["color-contrast", "link-in-text-block", "scrollable-region-focusable"]
    faults += page.evaluate(SERIOUS, [context, {"runOnly": changed}])
    if page.evaluate("document.documentElement.scrollWidth > document.documentElement.clientWidth"):
        faults.append("It is wider than a phone.")
    page.set_viewport_size(DESKTOP)
    page.emulate_media(color_scheme="light")
    return faults


def walk(page, found, who):
    """From the page that is open, to each kind that has not been seen."""
    found[f"{who}'s {kind_of(page.url)}"] = faults_of(page, with_menu=True)
    urls = page.evaluate(LINKS)
    for url in urls:
        kind = kind_of(url)
        is_wanted = kind not in ("index", "saved_list_download") if os.environ.get("EVERY_PAGE") else kind in KINDS
        if is_wanted and kind not in found:
            assert page.goto(url).status == 200, url
            urls += page.evaluate(LINKS)
            if (led_to := kind_of(page.url)) not in found:
                found[led_to] = faults_of(page)
            found.setdefault(kind, [])


def test_no_page_of_the_demo_has_a_serious_finding_or_is_wider_than_a_phone(site, page):
    server, found = site.serve_demo(), {}
    page.goto(server.url)
    walk(page, found, "stranger")

    page.goto(f"{server.url}/api/docs")
    page.locator(".opblock").first.wait_for()
    found["API docs"] = faults_of(page)

    log_in(page, server, "sales1", re.search(r"sales1 with the password (\S+)", server.log.read_text())[1])
    page.goto(f"{server.url}/admin/orders/")
    page.get_by_role("button", name="Try it now").first.click()
    page.locator(".question").get_by_role("button", name="Try it now").click()
    page.locator(".lines a").first.wait_for()
    page.get_by_role("link", name="Home").click()
    walk(page, found, "clerk")
    assert page.goto(f"{server.url}/admin/pending/").status == 403
    found["not allowed"] = faults_of(page)
    page.get_by_role("button", name="Log out").click()
    page.get_by_role("link", name="Log in again").wait_for()
    assert page.locator("#menu").count() == 0

    log_in(page, server)
    walk(page, found, "operator")
    if not set(found) > KINDS:
        # In the night window, Home shows tonight. The demo's failed night is the one before.
        page.goto(f"{server.url}/admin/")
        page.goto(next(url for url in page.evaluate(LINKS) if "/admin/?date=" in url))
        walk(page, found, "operator")
    assert {kind: faults for kind, faults in found.items() if faults} == {}
    assert set(found) > KINDS
