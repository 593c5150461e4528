"""`POST /EXECUTE_APPLICATION_SCHEDULE`, as ClassiX callers send it."""

import os
from datetime import date

from django.contrib.auth import authenticate
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import reverse
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.debug import sensitive_post_parameters, sensitive_variables
from django.views.decorators.http import require_POST
from ninja.errors import HttpError

from calendars.documents.faults import Fault, Refused
from calendars.documents.fields import iso_day, pick
from calendars.models import Category
from calendars.rights import START_NIGHT, Actor
from execution.access import second_factor, switches
from execution.functions.arguments import NOT_TEXT
from execution.models import Engine, Night
from execution.runs import nights
from schedcal import lockout
from schedcal.api import problems
from schedcal.api.reading import Bearer, StrictJson

FIELDS = ("USERID", "PASSWORD", "BATCHID", "DATE")
BODIES = ("application/json", "application/x-www-form-urlencoded", "multipart/form-data")


@csrf_exempt
@require_POST
@sensitive_post_parameters()
@sensitive_variables()
def execute_application_schedule(request: HttpRequest) -> HttpResponse:
    try:
        fields = _fields(request)
        actor = _caller(request, fields)
        actor.require(START_NIGHT, "start a night run")
        category = _category(fields.get("BATCHID") or os.environ.get("CX_BATCH_ID", ""))
        day = _day(fields.get("DATE", ""))
        with problems.as_conflict():
            night = nights.request_night(category, day, actor)
    except problems.ANSWERED as error:
        return problems.answer(request, error)
    url = request.build_absolute_uri(reverse("api:night", args=[night.pk]))
    is_served = night.has_living_holder or Engine.objects.serve(category)
    answer = {
        "id": night.pk,
        "date": night.date,
        "category": category or None,
        "engine": is_served,
        "message": _outlook(night, is_served=is_served),
        "url": url,
        "page": request.build_absolute_uri(reverse("admin:execution_night_change", args=[night.pk])),
    }
    return JsonResponse(answer, status=202, headers={"Location": url})


def _fields(request: HttpRequest) -> dict[str, str]:
    has_body = request.META.get("CONTENT_LENGTH") not in (None, "", "0")
    is_json = has_body and request.content_type == "application/json"
    given = request.GET.dict() | (StrictJson().parse_body(request) if is_json else request.POST.dict())
    # An error report or a log would quote the query, which may hold the password.
    request.META["QUERY_STRING"] = request.META["REQUEST_URI"] = ""
    request.GET = request.GET.__class__()
    fields = {name.upper(): "" if value is None else str(value) for name, value in given.items()}
    # A BATCHID that went unread would start every category. What is unknown is not quoted, as it may hold the password.
    if fields.keys() - FIELDS or (has_body and request.content_type not in BODIES):
        raise Refused(f"Send only {', '.join(FIELDS)}: in the query, as a form, or as JSON with its Content-Type.")
    for name in FIELDS:
        if NOT_TEXT.search(fields.get(name, "")) or len(fields.get(name, "")) > 1000:
            raise Refused([Fault((name,), "This is too long, or holds a character that is not text.")])
    return fields


def _caller(request: HttpRequest, fields: dict[str, str]) -> Actor:
    if not fields.get("USERID"):
        if not (bearer := Bearer()(request)):
            raise HttpError(401, "Send USERID and PASSWORD, or a valid token.")
        return Actor.of(bearer.user, "web service")
    user = authenticate(request, username=fields["USERID"], password=fields.get("PASSWORD", ""))
    if user is None:
        raise HttpError(401, "USERID or PASSWORD is wrong.")
    if not second_factor.demands_of(user).password_is_enough:
        raise HttpError(401, "This user's login takes a second factor. Send a token in place of USERID and PASSWORD.")
    lockout.forgive(user.get_username(), request.META.get("REMOTE_ADDR"))
    return Actor.of(user, "web service")


def _category(name: str) -> str:
    try:
        return name.strip() and pick(name.strip(), Category.objects.values_list("code", "name"))
    except ValidationError as error:
        raise Refused([Fault(("BATCHID",), error.messages[0])]) from None


def _day(text: str) -> date | None:
    try:
        return date.fromisoformat(iso_day(text)) if text.strip() else None
    except ValidationError as error:
        raise Refused([Fault(("DATE",), error.messages[0])]) from None


def _outlook(night: Night, *, is_served: bool) -> str:
    if cause := switches.hold():
        return f"{night} waits. {cause}"
    if not is_served:
        return f"{night} waits, because no engine serves {'that category' if night.category else 'all categories'}."
    if {"", night.category} & set(switches.read().paused):
        return f"{night} waits, because work is paused."
    return f"{night} was started."
