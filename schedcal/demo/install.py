from importlib import resources

from django.conf import settings
from django.db import transaction

from calendars import calendar_file, yamltext
from calendars.models import Revision
from calendars.rights import Actor
from execution import clock
from execution.timing import Timing
from schedcal.demo import business


@transaction.atomic
def install() -> None:
    """Only the first time, so that what a visitor has changed stays."""
    if Revision.objects.exists():
        return
    business.generate(settings.SCHEDCAL_HOME / "erp.sqlite", Timing().today(clock.now()))
    calendar = resources.files("schedcal.demo").joinpath("calendar.yaml").read_bytes()
    calendar_file.apply(yamltext.load(calendar), Actor("demo", "file"))
