from calendars.models.site import Coded


class Report(Coded):
    pass
