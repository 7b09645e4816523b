"""Python's values as the engine's constants."""

import datetime as dt
import decimal
import numbers

from tailrace._native import Value

_EPOCH = dt.datetime(1970, 1, 1)
_MICROSECOND = dt.timedelta(microseconds=1)


def native_value(value: object) -> Value:  # noqa: C901 - one case for each type
    match value:
        case None:
            return Value.null()
        case bool():
            return Value.boolean(value)
        case numbers.Integral():
            whole = int(value)
            return Value.integer(whole) if -(2**63) <= whole < 2**63 else Value.decimal(str(whole))
        case decimal.Decimal():
            return Value.decimal(f"{value:f}")
        case numbers.Real():
            return Value.real(float(value))
        case str():
            return Value.text(value)
        case bytes() | bytearray() | memoryview():
            return Value.binary(bytes(value))
        case dt.date() | dt.time():
            return _temporal_value(value)
    # By name, so as to import neither module.
    kind = (type(value).__module__, type(value).__name__)
    if kind == ("uuid", "UUID"):
        return Value.text(str(value))
    if kind in (("numpy", "bool"), ("numpy", "bool_")):
        return Value.boolean(bool(value))
    raise TypeError(
        f"A value of type {type(value).__name__} cannot be a constant. Use a bool, number, "
        "Decimal, str, bytes, date, datetime or time."
    )


def _temporal_value(value: dt.date | dt.time) -> Value:
    if isinstance(value, dt.time):
        if value.tzinfo is not None:
            raise TypeError("A time with a zone cannot be a constant. Use a naive time.")
        return Value.time((dt.datetime.combine(_EPOCH, value) - _EPOCH) // _MICROSECOND)
    if not isinstance(value, dt.datetime):
        return Value.date((value - _EPOCH.date()).days)
    if getattr(value, "nanosecond", 0) > 0:
        raise ValueError(f"A constant cannot hold the nanoseconds of {value}. Round it first.")
    if value.utcoffset() is None:
        return Value.timestamp((value - _EPOCH) // _MICROSECOND)
    return Value.instant((value - _EPOCH.replace(tzinfo=dt.UTC)) // _MICROSECOND)
