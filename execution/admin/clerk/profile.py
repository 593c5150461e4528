"""What users set for themselves."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from calendars.admin.conflicts import ConflictAwareForm, saving_alone
from calendars.admin.page import render, user_of
from calendars.admin.profile import zone_choices
from calendars.models import Profile
from calendars.models.profile import companies_of_user
from calendars.models.site import company_names
from execution.systems import printing


class OwnProfileForm(ConflictAwareForm, forms.Form):
    def __init__(self, request: HttpRequest, profile: Profile, printers: list[str]) -> None:
        initial = {"printer": profile.printer, "time_zone": profile.time_zone}
        super().__init__(request.POST if request.method == "POST" else None, initial=initial)
        names = dict.fromkeys(filter(None, [*printers, profile.printer]))
        self.fields["printer"] = forms.ChoiceField(
            label="Default printer",
            choices=[("", "None"), *((name, name) for name in names)],
            required=False,
            help_text="" if names else "No printer can be found just now.",
        )
        self.fields["time_zone"] = forms.ChoiceField(
            choices=zone_choices, required=False, help_text="Pages and lists show times in it."
        )


def page(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    printers = printing.printers()
    with saving_alone(request):
        form = OwnProfileForm(request, Profile.of(user), printers)
        if form.is_valid():
            Profile.objects.update_or_create(user=user, defaults=form.cleaned_data)
            messages.success(request, "Your profile was saved.")
            return redirect("admin:profile")
    names = company_names()
    companies = [names[code] for code in companies_of_user(user)]
    return render(request, "clerk/profile.html", "Profile", form=form, companies=companies)
