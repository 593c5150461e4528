from calendars.admin.page import Pages
from execution.admin.checks import preflight, repair, why

PAGES: Pages = [
    ("repair/run/<int:run_id>/", repair.resume, "resume_run"),
    ("repair/<str:day>/", repair.night, "repair_night"),
    ("preflight/", preflight.page, "preflight"),
    ("calendars/entry/<int:entry_id>/why/", why.page, "entry_why"),
]
