from calendars.admin.page import Pages
from execution.admin.checks import repair

PAGES: Pages = [
    ("repair/run/<int:run_id>/", repair.resume, "resume_run"),
    ("repair/<str:day>/", repair.night, "repair_night"),
]
