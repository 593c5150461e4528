from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from calendars.admin.lists.paging import paged
from calendars.admin.page import render, user_of
from calendars.admin.question import ANSWER, Question
from calendars.documents.faults import Refused
from calendars.models.site import company_names
from calendars.rights import Actor
from execution.admin.clerk import lists
from execution.models import SignOff
from execution.models.lists import SavedList
from execution.policy import people
from execution.runs import sign_offs
from execution.status import to_dos

PER_PAGE, MOST_ANSWERS = 50, 20
VERDICTS = {"approve": True, "reject": False}
READ_AGAIN = "Nothing was done yet. Read what will happen, and answer again."


def mine(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    asked = to_dos.asked_of(user)
    return render(
        request,
        "to_dos/mine.html",
        "My to-dos",
        page=paged(request, asked.open(), PER_PAGE),
        answers=asked.filter(user_name=user.username).order_by("-answered")[:MOST_ANSWERS],
        company_names=company_names(),
    )


def one(request: HttpRequest, sign_off_id: int) -> HttpResponse:
    sign_off, user, refusal = _own(request, sign_off_id), user_of(request), ""
    comment = request.POST.get("comment", "").replace("\r\n", "\n")
    if request.method == "POST":
        try:
            _answer(request, sign_off, comment)
            return redirect("admin:to_dos")
        except Refused as refused:
            sign_off, refusal = _own(request, sign_off_id), " ".join(fault.message for fault in refused.faults)
    steps = to_dos.steps_shown(sign_off, user)
    kept = to_dos.lists_among(steps).values_list("pk", flat=True)
    question = _question(sign_off)
    return render(
        request,
        "to_dos/one.html",
        question.title,
        sign_off=sign_off,
        question=question,
        steps=steps,
        list_urls={pk: reverse("admin:to_do_list", args=[sign_off.pk, pk]) for pk in kept},
        why_not=people.why_not(user, sign_off, approving=True),
        refusal=refusal,
        comment=comment,
        longest_comment=sign_offs.LONGEST_COMMENT,
        company_names=company_names(),
        back=question.back,
    )


def read_list(request: HttpRequest, sign_off_id: int, list_id: int) -> HttpResponse:
    back = ("The to-do", reverse("admin:to_do", args=[sign_off_id]))
    return lists.rows_page(request, _shown_list(request, sign_off_id, list_id), back)


def download_list(request: HttpRequest, sign_off_id: int, list_id: int, format: str) -> HttpResponseBase:
    back = reverse("admin:to_do_list", args=[sign_off_id, list_id])
    return lists.as_file(request, _shown_list(request, sign_off_id, list_id), format, back)


def _question(sign_off: SignOff) -> Question:
    """What follows an approval and a rejection. It has no button once nothing is asked any more."""
    run, is_open = sign_off.run, not (sign_off.answered or sign_off.run.ended)
    follows = [to_dos.what_follows(run, approved=each) for each in VERDICTS.values()] if is_open else []
    back = ("My to-dos", reverse("admin:to_dos"))
    return Question(f"{run.name}: {sign_off.name}", follows, "Approve" if is_open else "", back)


def _answer(request: HttpRequest, sign_off: SignOff, comment: str) -> None:
    question, approved = _question(sign_off), VERDICTS.get(request.POST.get("verdict", ""))
    if approved is None or (question.button and request.POST.get(ANSWER) != question.digest):
        raise Refused(READ_AGAIN)
    sign_offs.answer(sign_off, Actor.of(request.user), approved=approved, comment=comment)
    messages.success(request, f"You have {'approved' if approved else 'rejected'} “{sign_off}” of {sign_off.run}.")


def _own(request: HttpRequest, sign_off_id: int) -> SignOff:
    return get_object_or_404(to_dos.asked_of(user_of(request)), pk=sign_off_id)


def _shown_list(request: HttpRequest, sign_off_id: int, list_id: int) -> SavedList:
    steps = to_dos.steps_shown(_own(request, sign_off_id), user_of(request))
    return get_object_or_404(to_dos.lists_among(steps), pk=list_id)
