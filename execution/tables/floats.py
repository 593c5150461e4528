"""Floats without the digits that binary arithmetic has added: 0.1 + 0.2 is 0.3."""

from decimal import Decimal

# Any decimal of this many digits comes out of a float as it went in.
_SURE_DIGITS = 15
_CENTS, _AMOUNT_PLACES, _MICROSECONDS = 2, 4, 6
_COMPARED_PLACES = 9
_LEFT_OVER_BITS = 20


def without_noise(value: float) -> float:
    """A float that has up to 15 digits, or no more places than cents, stays as it is. So do NaN and infinity."""
    spelled = repr(value)
    if len(spelled) <= _SURE_DIGITS + 1:
        return value or 0.0  # Not -0.0.
    digits, places = _digits_and_places(spelled)
    if digits <= _SURE_DIGITS or places <= _CENTS:
        return value
    rounded = f"{_nearest_amount(value):.{_SURE_DIGITS}g}"
    # Seconds since 1970 need a 16th digit for their microseconds.
    is_instant = digits == _SURE_DIGITS + 1 and places == _MICROSECONDS and _digits_and_places(rounded)[1] > _CENTS
    return value if is_instant else float(rounded)


def _nearest_amount(value: float) -> float:
    """Sums and differences of amounts err before the 15th digit too: 100.1 - 100 is 0.09999999999999432."""
    amount = round(value, _AMOUNT_PLACES)
    if amount != round(value, _COMPARED_PLACES):
        return value
    if amount:
        return amount
    # Where amounts cancel out, a few bits are left over. A number that really is this small uses all 53.
    return 0.0 if value.as_integer_ratio()[0].bit_length() <= _LEFT_OVER_BITS else value


def _digits_and_places(spelled: str) -> tuple[int, int]:
    _, digits, exponent = Decimal(spelled).as_tuple()
    return len(digits), -int(exponent)
