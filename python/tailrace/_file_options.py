"""The arguments of the file and generic connectors as the options that the engine validates."""

import os
from collections.abc import Mapping

from tailrace import _native
from tailrace._options import Keywords, names

Path = str | os.PathLike[str]


def file_options(file_format: str, **keywords: object) -> dict[str, str]:
    if not isinstance(keywords["path"], str | os.PathLike):
        raise TypeError(f"path must be a string or a Path, not {type(keywords['path']).__name__}.")
    if keywords["partition_by"] is not None:
        keywords["partition_by"] = names("partition_by", keywords["partition_by"])
    by_key = _by_key("connector_options", keywords.pop("connector_options"))
    prefix = f"{file_format}."
    for key, value in _by_key("format_options", keywords.pop("format_options")).items():
        by_key[prefix + key.removeprefix(prefix)] = value
    if by_key.setdefault("format", file_format) != file_format:
        raise ValueError("connector_options cannot change the format.")
    return Keywords(_native.filesystem_options()).spell(keywords, by_key)


def generic_options(connector: object, options: object) -> dict[str, str]:
    if not isinstance(connector, str):
        raise TypeError(f"connector must be a string, not {type(connector).__name__}.")
    return Keywords([]).spell({}, _by_key("options", options))


def _by_key(argument: str, options: object) -> dict[str, object]:
    if options is None:
        return {}
    if not isinstance(options, Mapping) or not all(isinstance(key, str) for key in options):
        raise TypeError(f"{argument} must be a dict with strings as its keys.")
    if "connector" in options:
        raise ValueError(f"{argument} cannot name the connector.")
    return dict(options)
