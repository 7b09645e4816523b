"""The choices that expressions take. The engine knows each by its name."""

from enum import Enum, auto


class TimeIntervalUnit(Enum):
    YEAR = auto()
    QUARTER = auto()
    MONTH = auto()
    WEEK = auto()
    DAY = auto()
    HOUR = auto()
    MINUTE = auto()
    SECOND = auto()


class TimePointUnit(Enum):
    YEAR = auto()
    QUARTER = auto()
    MONTH = auto()
    WEEK = auto()
    DAY = auto()
    HOUR = auto()
    MINUTE = auto()
    SECOND = auto()
    MILLISECOND = auto()
    MICROSECOND = auto()


class JsonValueOnEmptyOrError(Enum):
    NULL = auto()
    ERROR = auto()
    DEFAULT = auto()
