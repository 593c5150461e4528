from django.contrib import admin
from django_q import admin as django_qs_pages  # noqa: F401  Registers them, so that they can be taken away.
from django_q.models import Failure, OrmQ, Schedule, Success

# These would let staff run any dotted path, past every right of ours.
admin.site.unregister([Failure, OrmQ, Schedule, Success])
admin.site.disable_action("delete_selected")
