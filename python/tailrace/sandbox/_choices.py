"""What the switches of both stand-ins check."""

from typing import Literal, get_args, get_origin


def check_choice(switches: type, name: str, value: object) -> None:
    """Refuses a value that the field's `Literal`, if it has one, does not list."""
    kind = switches.__annotations__.get(name)  # From Python 3.14 on, an instance has none.
    if get_origin(kind) is Literal and value not in get_args(kind):
        raise ValueError(f"{name} must be one of {get_args(kind)}, not {value!r}")
