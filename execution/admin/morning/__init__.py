from calendars.admin.page import Pages
from execution.admin.morning import figure
from execution.admin.morning.home import home

__all__ = ["PAGES", "home"]

PAGES: Pages = [("morning/<str:day>/<str:figure>/", figure.page, "morning_runs")]
