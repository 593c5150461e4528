"""Numbers as people and spreadsheets spell them."""

import re
from decimal import Decimal
from typing import NamedTuple

_PLAIN_SIGNS = str.maketrans("０１２３４５６７８９．，−–’\u202f\u2009", "0123456789.,--'\xa0\xa0")
# Most numbers are like this, and have only one meaning.
_PLAIN = re.compile(r"-?(?:0|[1-9][0-9]{0,30})([.,])(?:[0-9]{1,2}|[0-9]{4,30})")
_CURRENCY = "[€$£¥]"
_PARTS = re.compile(
    rf"(?P<before>[-+(]?\s*{_CURRENCY}?\s*[-(]?)(?P<digits>[0-9.,](?:[0-9.,'\xa0 ]{{0,400}}[0-9])?)"
    rf"(?P<exponent>[eE][-+]?[0-9]{{1,3}})?(?P<after>[-)]?\s*{_CURRENCY}?[-)]?)"
)
_SPELLINGS = {
    mark: re.compile(
        rf"([0-9]*|[1-9][0-9]{{0,2}}([{group}'\xa0 ])[0-9]{{3}}(?:\2[0-9]{{3}})*)(?:[{mark}]([0-9]+))?",
    )
    for mark, group in (".,", ",.")
}
_ACCOUNTING_ZERO = re.compile(rf"({_CURRENCY})\s*-|-\s*({_CURRENCY})")
_SIGNS = {("", ""): "", ("+", ""): "", ("-", ""): "-", ("", "-"): "-", ("(", ")"): "-"}
_ADDRESS = re.compile(r"[0-2][0-9]{2}(\.[0-2][0-9]{2}){3}|[0-9]{1,2}(\.[0-2][0-9]{2}){3}")


class Number(NamedTuple):
    readings: dict[str, int | Decimal]  # the value under each decimal mark that fits; a Decimal if it has places
    currency: str = ""
    padded: bool = False  # it has leading zeros
    doubtful: bool = False  # it may as well be a code, a telephone number or an IP address


def read_number(text: str) -> Number | None:
    if len(text) < 19 and text.isascii() and text.isdigit():
        value = int(text)
        return Number({".": value, ",": value}, padded=text[0] == "0" and len(text) > 1)
    if text[:1].isalpha():
        return None
    if plain := _PLAIN.fullmatch(text):
        return Number({plain[1]: Decimal(text.replace(",", "."))})
    return _read_dressed(text)


def _read_dressed(text: str) -> Number | None:
    parts = _PARTS.fullmatch(text if text.isascii() else text.translate(_PLAIN_SIGNS)) if len(text) < 400 else None
    if parts is None:
        zero = _ACCOUNTING_ZERO.fullmatch(text)
        return Number({".": 0, ",": 0}, zero[1] or zero[2]) if zero else None
    before, digits, exponent, after = parts.groups("")
    sign, currency = _sign_and_currency(before, after) if before or after else ("", "")
    if sign is None:
        return None
    readings = {mark: found for mark in ".," if (found := _read_digits(sign, digits, exponent, mark)) is not None}
    if not readings:
        return None
    coded = "+" in before or " " in digits or (digits.isdigit() and exponent[1:].isdigit()) or _ADDRESS.fullmatch(text)
    return Number(readings, currency, digits[0] == "0" and digits[1:2].isdigit(), bool(coded) and not currency)


def _sign_and_currency(before: str, after: str) -> tuple[str | None, str]:
    currency = "".join(re.findall(_CURRENCY, before + after))
    opening, closing = (re.sub(rf"\s|{_CURRENCY}", "", part) for part in (before, after))
    return _SIGNS.get((opening, closing)) if len(currency) < 2 else None, currency


def _read_digits(sign: str, digits: str, exponent: str, mark: str) -> int | Decimal | None:
    spelled = _SPELLINGS[mark].fullmatch(digits)
    if spelled is None:
        return None
    whole, group, places = spelled.groups("")
    if group and exponent:
        return None
    whole = whole.replace(group, "") if group else whole
    return Decimal(f"{sign}{whole}.{places}{exponent}") if places or exponent else int(sign + whole)
