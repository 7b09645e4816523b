"""A table's location, as the options of its connector. No message here quotes one whole."""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal
from urllib.parse import quote, unquote

from tailrace import _native
from tailrace.errors import AuthenticationError, NotFoundError

ACCESS_ID = "ALIBABA_CLOUD_ACCESS_KEY_ID"
ACCESS_KEY = "ALIBABA_CLOUD_ACCESS_KEY_SECRET"
SECURITY_TOKEN = "ALIBABA_CLOUD_SECURITY_TOKEN"

Role = Literal["source", "target"]

_URL = re.compile(
    r"(?P<scheme>[a-z+]+)://(?:(?P<user>[^/?@]*)@)?(?P<host>[^/?@]*)(?P<path>/[^?]*)?", re.DOTALL
)
# What is left of a login in a mistyped location, which as a path would be quoted in messages.
_LOGIN = re.compile(r"^(?:postgres(?:ql)?|hologres|odps):|:[^/]*@|\bpassword\s*=")
_HOSTS = re.compile(r"(?:(?:\[[^\]]+\]|[^:,\[]*)(?::\d+)?(?:,|$))*")
_FORMS = {
    "postgresql": "postgresql://USER@HOST:PORT/DATABASE",
    "hologres": "hologres://HOST:PORT/DATABASE",
    "odps": "odps://HOST/PROJECT",
}
_SCHEMES = {"postgres": "postgresql", "odps+http": "odps"} | {name: name for name in _FORMS}
_FORMATS = {".parquet": "parquet", ".csv": "csv"} | dict.fromkeys(
    (".json", ".jsonl", ".ndjson"), "json"
)
_COMPRESSED = (".gz", ".zst", ".bz2")
_OF_EVERY_LOCATION = ("columns", "primary_key")
_DECLARED: dict[tuple[str, Role], Callable[[], list[_native.OptionInfo]]] = {
    ("hologres", "source"): _native.read_hologres_options,
    ("hologres", "target"): _native.write_hologres_options,
    ("odps", "source"): _native.read_odps_options,
    ("odps", "target"): _native.write_odps_options,
    ("filesystem", "source"): _native.filesystem_options,
    ("filesystem", "target"): _native.filesystem_options,
}


@dataclass(frozen=True)
class Location:
    label: str
    """With no login and no options."""
    connector: str
    options: Mapping[str, str] = field(repr=False)
    """By key. A choice is in the letters of its declaration, however it was typed."""
    columns: list[str]
    primary_key: list[str]

    @property
    def is_files(self) -> bool:
        return self.connector == "filesystem"

    @property
    def partition(self) -> dict[str, str]:
        """The levels of MaxCompute's `?partition=`. One that is only named has an empty value."""
        levels = re.split("[,/]", self.options.get("partition", ""))
        pairs = (level.partition("=") for level in levels if level)
        return {name.strip(): value.strip(" '\"") for name, _, value in pairs}

    def catalogue(self) -> tuple[str, dict[str, str]]:
        """The first arguments of `describe_table` and its kin. A wrong address fails at once."""
        if self.is_files:
            raise ValueError(f"{self.label} is a path, and this needs a table of a server.")
        written = _declared(self.connector, "target").keys()
        dropped = written - _declared(self.connector, "source").keys() | {"partition"}
        retries = "retryTimes" if self.connector == "odps" else "retry-count"
        kept = {key: value for key, value in self.options.items() if key not in dropped}
        return self.connector, {retries: "0"} | kept

    def describe(self) -> _native.TableDescription:
        return _native.describe_table(*self.catalogue())


def parse(text: str, role: Role, table: str | None = None) -> Location:
    """With `table`, the text names only its database, project or folder."""
    address, _, query = text.partition("?")
    parameters = _parameters(query)
    columns, key = (_names(parameters.pop(name, "")) for name in _OF_EVERY_LOCATION)
    _check_none_is_like(parameters, _OF_EVERY_LOCATION)
    if address.startswith("file://") or not ("://" in address or _LOGIN.search(address)):
        path = _path(address) if table is None else f"{Path(_path(address), table)}/"
        return Location(path, "filesystem", _file_options(path, parameters, role), columns, key)

    url = _URL.fullmatch(address)
    kind = _SCHEMES.get(address.partition("://")[0])
    if kind is None:
        raise ValueError(
            "A location is a path, or starts with postgresql://, hologres://, odps:// or file://."
        )
    parts = [unquote(part) for part in (url["path"] or "/")[1:].split("/")] if url else []
    parts += [] if table is None else [table]
    if not (url and _HOSTS.fullmatch(url["host"]) and len(parts) == 2 and parts[1]):
        raise ValueError(
            f"Write the location as {_FORMS[kind]}{'/TABLE' if table is None else ''}, and "
            "percent-encode any of @ / ? % within a part."
        )
    spell = {"postgresql": _postgres_options, "hologres": _hologres_options, "odps": _odps_options}
    connector = "odps" if kind == "odps" else "hologres"
    known = _declared(connector, role)
    if kind == "postgresql":  # What is left is for libpq, whose names have neither mark.
        own = [name for name in parameters if name in known or {".", "-"} & {*name}]
    else:
        own = [*parameters]
    given = _as_declared({name: parameters.pop(name) for name in own}, known)
    _check_none_is_like(parameters, [*known])  # libpq's refusal would name no parameter.
    options = spell[kind](url, parts[0], parts[1], parameters) | given
    if kind != "postgresql" and not options.keys() & {"username", "accessId"}:
        raise AuthenticationError(f"There is no login. Set {ACCESS_ID} and {ACCESS_KEY}.")
    label = f"{url['scheme']}://{url['host']}/{parts[0]}/{parts[1]}"
    return Location(label, connector, options, columns, key)


def format_of(path: Path) -> str | None:
    return _FORMATS.get(path.suffix.lower())


def visible_files(folder: Path) -> Iterator[Path]:
    return (file for file in folder.rglob("[!._]*") if file.is_file())


def _declared(connector: str, role: Role) -> dict[str, _native.OptionInfo]:
    """Each option, by its keyword and by its key."""
    declared = _DECLARED[connector, role]()
    return {name: one for one in declared for name in (one.key, one.keyword) if name}


def _as_declared(given: dict[str, str], known: dict[str, _native.OptionInfo]) -> dict[str, str]:
    """By key, and with each choice in its declared letters, so that `==` can test it."""

    def spelled(name: str, text: str) -> tuple[str, str]:
        if name not in known:
            return name, text
        values = known[name].values
        choices = {one.lower(): one for one in values.split(", ")} if ", " in values else {}
        return known[name].key, choices.get(text.strip().lower(), text)

    return _once_each(spelled(name, text) for name, text in given.items())


def _check_none_is_like(names: Iterable[str], meant: Sequence[str]) -> None:
    for name in names:
        for near in difflib.get_close_matches(name, meant, n=1, cutoff=0.9):
            raise ValueError(f"Unknown option '{name}'. Did you mean '{near}'?")


def _parameters(query: str) -> dict[str, str]:
    pairs = [parameter.partition("=") for parameter in query.split("&") if parameter]
    if not all(mark for _, mark, _ in pairs):
        raise ValueError("Write a location's options as ?NAME=VALUE&NAME=VALUE.")
    return _once_each((unquote(name), unquote(value)) for name, _, value in pairs)


def _once_each(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    options: dict[str, str] = {}
    for name, value in pairs:
        if name in options:
            raise ValueError(f"The location gives '{name}' twice, and an option has one value.")
        options[name] = value
    return options


def _path(address: str) -> str:
    if address.startswith("file://"):
        return unquote(address.removeprefix("file://"))
    # A `?` needs quotes, within which a shell leaves `~` alone.
    return f"{Path.home()}{address[1:]}" if address.startswith("~/") else address


def _names(text: str) -> list[str]:
    return text.split(",") if text else []


def _postgres_options(
    url: re.Match[str], database: str, table: str, for_libpq: dict[str, str]
) -> dict[str, str]:
    user = "" if url["user"] is None else f"{url['user']}@"
    query = "&".join(f"{quote(name)}={quote(value)}" for name, value in for_libpq.items())
    uri = f"postgresql://{user}{url['host']}/{quote(database, safe='')}?{query}"
    return {"uri": uri.removesuffix("?"), "tablename": table}


def _hologres_options(url: re.Match[str], database: str, table: str, _: object) -> dict[str, str]:
    options = {"endpoint": url["host"], "dbname": database, "tablename": table}
    if url["user"] is None:
        return options | _access_key("username", "password", "connection.sts.token")
    user, _, password = url["user"].partition(":")
    options["username"] = unquote(user)
    return options | ({"password": unquote(password)} if password else {})


def _odps_options(url: re.Match[str], project: str, table: str, _: object) -> dict[str, str]:
    if url["user"] is not None:
        raise ValueError(f"An odps:// location holds no login. Set {ACCESS_ID} and {ACCESS_KEY}.")
    scheme = "http" if url["scheme"] == "odps+http" else "https"
    schema, _, name = table.rpartition(".")
    options = {"endpoint": f"{scheme}://{url['host']}/api", "project": project, "tableName": name}
    options |= {"schemaName": schema} if schema else {}
    return options | _access_key("accessId", "accessKey", "securityToken")


def _access_key(*keys: str) -> dict[str, str]:
    values = [os.environ.get(name) for name in (ACCESS_ID, ACCESS_KEY, SECURITY_TOKEN)]
    return {key: value for key, value in zip(keys, values, strict=True) if value}


def _file_options(path: str, parameters: dict[str, str], role: Role) -> dict[str, str]:
    options = {"path": path} | _as_declared(parameters, _declared("filesystem", role))
    if "format" not in options:
        found = _format_to_read(Path(path)) if role == "source" else format_of(Path(path))
        if found is None and role == "source" and not Path(path).exists():
            raise NotFoundError(f"There is no file or folder {path}.")
        if found is None and role == "target" and path.endswith(_COMPRESSED):
            raise ValueError(
                f"Compressed text is read, but not written. Write {Path(path).with_suffix('')} and "
                "compress that, or write Parquet."
            )
        if found is None:
            raise ValueError(
                f"The name '{path}' gives no format. End it in .parquet, .json or .csv, or add "
                "?format=parquet."
            )
        options["format"] = found
    if role == "target" and options["format"] == "csv":
        options.setdefault("csv.header", "true")
    return options


def _format_to_read(path: Path) -> str | None:
    def of(file: Path) -> str | None:
        return format_of(file.with_suffix("") if file.suffix in _COMPRESSED else file)

    return of(path) or next(filter(None, map(of, visible_files(path))), None)
