"""Python's values as the engine's constants."""

import datetime as dt
import decimal
import numbers

from tailrace._native import Value

_EPOCH = dt.datetime(1970, 1, 1)
_MICROSECOND = dt.timedelta(microseconds=1)


def native_value(value: object) -> Value:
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
        case dt.datetime() if value.utcoffset() is None:
            return Value.timestamp((value - _EPOCH) // _MICROSECOND)
        case dt.datetime():
            return Value.instant((value - _EPOCH.replace(tzinfo=dt.UTC)) // _MICROSECOND)
        case dt.date():
            return Value.date((value - _EPOCH.date()).days)
        case dt.time() if value.tzinfo is None:
            return Value.time((dt.datetime.combine(_EPOCH, value) - _EPOCH) // _MICROSECOND)
    # By name, so as to import neither module.
    match type(value).__module__, type(value).__name__:
        case "uuid", "UUID":
            return Value.text(str(value))
        case "numpy", "bool" | "bool_":
            return Value.boolean(bool(value))
    raise TypeError(
        f"A {type(value).__name__} cannot be a constant. Use a bool, number, Decimal, str, bytes, "
        "date, datetime or naive time."
    )
