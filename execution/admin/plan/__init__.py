from django.urls import URLPattern

from calendars.admin.page import Pages

PAGES: Pages = []
PUBLIC_URLS: list[URLPattern] = []
