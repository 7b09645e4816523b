"""Reads what a client asks for in its start-up packet."""

import re
from dataclasses import dataclass, field

from tailrace.sandbox.hologres.settings import stored_name
from tailrace.sandbox.hologres.wire import ServerError

_WORD = re.compile(r"(?:\\.|\S)+", re.DOTALL)


@dataclass
class Startup:
    user: str
    database: str
    compute_group: str | None
    replication: bool
    fixed: bool = False
    token: str | None = None
    settings: dict[str, str] = field(default_factory=dict)
    stray_option: str | None = None

    def stored_settings(self) -> dict[str, str]:
        """The client's settings, under the names that PostgreSQL knows them by."""
        if self.stray_option:
            raise invalid_option(self.stray_option)
        return {stored_name(name): value for name, value in self.settings.items()}


def invalid_option(word: str) -> ServerError:
    return ServerError("42601", f"invalid command-line argument for server process: {word}")


def read_parameters(packet: bytes) -> dict[str, str]:
    words = packet.decode(errors="replace").split("\0")
    if len(words) % 2 or words[-2:] != ["", ""]:
        raise ServerError("08P01", "invalid startup packet layout")
    return dict(zip(words[:-2:2], words[1:-2:2], strict=True))


def interpret(parameters: dict[str, str]) -> Startup:
    rest = dict(parameters)
    user = rest.pop("user", "")
    database, at, group = (rest.pop("database", "") or user).partition("@")
    replication = rest.pop("replication", "false").lower() not in ("false", "off", "no", "0")
    startup = Startup(user, database, group if at else None, replication)
    words = (re.sub(r"\\(.)", r"\1", word) for word in _WORD.findall(rest.pop("options", "")))
    for word in words:
        if word == "type=fixed":
            startup.fixed = True
        elif word.startswith("sts_token="):
            startup.token = word.removeprefix("sts_token=")
        elif word.startswith(("-c", "--")):
            name, _, value = (word[2:] or next(words, "")).partition("=")
            startup.settings[name.replace("-", "_")] = value
        else:
            startup.stray_option = word
    startup.settings |= rest
    return startup
