from calendars.admin.page import Pages
from execution.admin import access, clerk, pending, plan

PAGES: Pages = [
    ("pending/", pending.page, "pending"),
    *access.PAGES,
    *plan.PAGES,
    *clerk.PAGES,
]
