from django.urls import URLPattern, path

from calendars.admin.page import Pages
from execution.admin.plan import links, page

PAGES: Pages = [
    ("plan/", page.page, "plan"),
    ("plan/feed/", links.page, "plan_links"),
    ("plan/feed/<int:link_id>/revoke/", links.revoke, "plan_revoke"),
]
PUBLIC_URLS: list[URLPattern] = [path("plan/<slug:token>.ics", links.feed, name="plan_feed")]
