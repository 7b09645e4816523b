"""Keywords as the options that the engine validates."""

import os
from collections.abc import Iterable, Mapping
from datetime import datetime

from tailrace import _native
from tailrace.datatype import TableSchema, native_fields


class Keywords:
    """The keywords of one reader or writer."""

    def __init__(self, declared: Iterable[_native.OptionInfo]) -> None:
        self._keys = {option.keyword: option.key for option in declared if option.keyword}

    def check_known(self, function: str, keywords: Mapping[str, object]) -> None:
        if unknown := sorted(keywords.keys() - self._keys.keys()):
            raise TypeError(f"{function}() got an unexpected keyword argument '{unknown[0]}'")

    def spell(self, keywords: Mapping[str, object], extra_options: object = None) -> dict[str, str]:
        """`extra_options` are under their keys, and win. None leaves an option unset."""
        if not isinstance(extra_options, Mapping | None):
            raise TypeError("extra_options must be a dict.")
        options = {self._keys[keyword]: value for keyword, value in keywords.items()}
        options |= extra_options or {}
        return {str(key): _spell(key, value) for key, value in options.items() if value is not None}


def _spell(key: str, value: object) -> str:
    match value:
        case datetime() if value.tzinfo is not None:
            raise ValueError(
                "start_time must be a naive datetime, with no tzinfo, in table.local-time-zone."
            )
        case str() | int() | float() | datetime() | os.PathLike():
            return str(value)
        case list() | tuple():
            return ",".join('"{}"'.format(one.replace('"', '""')) for one in names(key, value))
    # The value may be a secret, so it is not shown.
    raise TypeError(f"The option '{key}' cannot be a {type(value).__name__}.")


def names(argument: str, value: object) -> list[str]:
    listed = [value] if isinstance(value, str) else value
    if not isinstance(listed, list | tuple) or not all(isinstance(name, str) for name in listed):
        raise TypeError(f"{argument} must be a string or a list of strings.")
    if not listed or len(set(listed)) < len(listed):
        raise ValueError(f"{argument} cannot be empty, or hold a name twice.")
    return list(listed)


def key_names(primary_key: object) -> list[str]:
    return [] if primary_key is None else names("primary_key", primary_key)


def schema_fields(schema: object) -> list[_native.Field] | None:
    """None has the engine infer them."""
    if isinstance(schema, Mapping):
        return native_fields(schema)
    if schema == "infer":
        return None
    if isinstance(schema, TableSchema):
        raise TypeError("schema takes a dict of column names and DataTypes: pass schema.to_dict().")
    error = ValueError if isinstance(schema, str | None) else TypeError
    raise error("schema is required: a dict of column names and DataTypes, or 'infer'.")


def uri_option(uri: object) -> dict[str, str]:
    if not isinstance(uri, str):
        raise TypeError(f"uri must be a string, not {type(uri).__name__}.")
    return {"uri": uri}
