from django.contrib import admin
from django.urls import path
from django.views.generic import RedirectView

from execution.admin import clerk, plan

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="admin:index")),
    *plan.PUBLIC_URLS,
    *clerk.PUBLIC_URLS,
    path("admin/", admin.site.urls),
]
