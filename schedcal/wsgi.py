import gc
import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "schedcal.settings")
application = get_wsgi_application()

# A page over thousands of entries makes so many short-lived objects that Python's default has it search the whole
# heap for cycles, which takes a third of the page's time.
gc.set_threshold(100_000)
