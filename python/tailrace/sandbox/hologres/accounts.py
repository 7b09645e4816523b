"""Who may log in, and how each kind of account proves it."""

import base64
import hashlib
import hmac
import secrets
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from tailrace.sandbox.hologres.wire import ServerError

OWNER = "developer"
REGION = "cn-sandbox"

_SIGNED_PREFIX = "akv4$"
_CLOCK_SKEW = timedelta(minutes=5)


class TemporaryLogin(NamedTuple):
    """STS credentials. The token goes into the start-up options as `sts_token=<token>`."""

    username: str
    password: str
    token: str


class _Account(NamedTuple):
    role: str
    secret: str
    token: str | None = None


class Accounts:
    def __init__(self, owner_password: str) -> None:
        self._accounts = {OWNER: _Account(OWNER, owner_password)}

    def add(self, name: str) -> str:
        self._accounts[name] = account = _Account(name, secrets.token_hex(12))
        return account.secret

    def add_temporary(self) -> TemporaryLogin:
        token = base64.b64encode(secrets.token_bytes(47)).decode()
        login = TemporaryLogin(f"STS.{secrets.token_hex(8)}", secrets.token_hex(12), token)
        self._accounts[login.username] = _Account(OWNER, login.password, token)
        return login

    def remove(self, name: str) -> None:
        del self._accounts[name]

    def authenticate(self, user: str, token: str | None, salt: bytes, answer: bytes) -> str:
        """Checks the answer to an MD5 challenge, and returns the PostgreSQL role to act as."""
        account = self._accounts.get(user.removeprefix(_SIGNED_PREFIX))
        if account and account.token == token:
            for password in _passwords(user, account.secret):
                if hmac.compare_digest(answer, _md5_answer(user, password, salt)):
                    return account.role
        raise ServerError("28P01", f'password authentication failed for user "{user}"')


def akv4_password(secret: str, day: datetime, region: str) -> str:
    key = f"aliyun_v4{secret}".encode()
    for step in (f"{day:%Y%m%d}", region, "hologres", "aliyun_v4_request"):
        key = hmac.digest(key, step.encode(), "sha256")
    return base64.b64encode(key).decode()


def _passwords(user: str, secret: str) -> set[str]:
    if not user.startswith(_SIGNED_PREFIX):
        return {secret}
    if user.startswith(f"{_SIGNED_PREFIX}BASIC$"):  # Only AccessKeys can sign.
        return set()
    now = datetime.now(UTC)
    return {akv4_password(secret, day, REGION) for day in (now - _CLOCK_SKEW, now + _CLOCK_SKEW)}


def _md5_answer(user: str, password: str, salt: bytes) -> bytes:
    stored = hashlib.md5((password + user).encode()).hexdigest()
    return b"md5" + hashlib.md5(stored.encode() + salt).hexdigest().encode() + b"\0"
