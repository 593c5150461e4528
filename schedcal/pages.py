from calendars.admin.page import Pages
from execution.admin import clerk, pending, plan

PAGES: Pages = [
    ("pending/", pending.page, "pending"),
    *plan.PAGES,
    *clerk.PAGES,
]
