import os
from typing import Self

from tailrace import _native

_TARGET = "execution.target"


class Config:
    """Settings, under Flink's keys, for the jobs that start from now on."""

    def __init__(self) -> None:
        self._values: dict[str, str] = {}

    def set(self, key: str, value: str | int | os.PathLike[str]) -> Self:
        if not isinstance(key, str):
            raise TypeError(f"A configuration key is a string, not {type(key).__name__}.")
        text = os.fspath(value) if isinstance(value, os.PathLike) else str(value)
        # Which keys there are depends on the target.
        _native.validate_config({_TARGET: self._values.get(_TARGET, "local"), key: text})
        self._values[key] = text
        return self

    def get(self, key: str, default: str | None = None) -> str | None:
        return self._values.get(key, default)

    def to_dict(self) -> dict[str, str]:
        return dict(self._values)

    def __repr__(self) -> str:
        return f"Config({self._values})"


config = Config()
