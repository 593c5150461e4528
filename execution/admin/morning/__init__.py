from calendars.admin.page import Pages
from execution.admin.morning.home import home

__all__ = ["PAGES", "home"]

PAGES: Pages = []
