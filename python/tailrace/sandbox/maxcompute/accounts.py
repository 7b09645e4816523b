"""Keys, and the check of a request's signature."""

import base64
import hashlib
import hmac
import re
import secrets
import time
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime

from tailrace.sandbox.maxcompute.messages import REST, Request, ServiceError
from tailrace.sandbox.maxcompute.switches import Switches

OWNER = "sandbox"
REGION = "cn-sandbox"

_AUTHORIZATION = re.compile(r"ODPS ([^/:]+)(?:/(\d{8})/([^/]+)/odps/aliyun_v4_request)?:(.+)")
_MAX_SKEW = 15 * 60


@dataclass
class Key:
    secret: str = field(default_factory=lambda: secrets.token_hex(12), repr=False)
    token: str | None = field(default=None, repr=False)
    revoked: bool = False


class Accounts:
    def __init__(self, switches: Switches) -> None:
        self.keys = {OWNER: Key()}
        self._switches = switches

    def add_temporary(self) -> str:
        access_id = f"STS.{secrets.token_hex(8)}"
        self.keys[access_id] = Key(token=secrets.token_urlsafe(24))
        return access_id

    def check(self, request: Request) -> None:
        parts = _AUTHORIZATION.fullmatch(request.headers.get("authorization", ""))
        if parts is None:
            raise ServiceError("Unauthorized", "The authorization header is invalid or missing.")
        request.access_id, day, region, signature = parts.groups()
        request.signature = "v4" if day else "v2"
        self._check_version(request)
        key = self._key(request)
        _check_date(request)
        if day and region != REGION:
            raise ServiceError("SignatureNotMatch", f"The region is {REGION}, not {region}.")
        text = string_to_sign(request)
        if not _same(signature, sign(text, key.secret, day, region)):
            raise ServiceError("SignatureNotMatch", f"The signature is not that of {text!r}.")
        digest = request.headers.get("content-md5")
        if digest and digest != hashlib.md5(request.body).hexdigest():
            raise ServiceError("InvalidDigest", "Content-MD5 is not the body's MD5 in hex.")

    def _check_version(self, request: Request) -> None:
        accepted = self._switches.signatures
        if request.signature == "v4" and accepted == "v2":
            raise ServiceError("InvalidParameter", "ODPS-0410051:Invalid credentials.")
        if request.signature == "v2" and accepted == "v4" and request.service == REST:
            raise ServiceError("Unauthorized", "This region accepts only V4 signatures.")

    def _key(self, request: Request) -> Key:
        key = self.keys.get(request.access_id)
        if key is None:
            raise ServiceError("Unauthorized", "The access id is unknown.")
        if not _same(request.headers.get("authorization-sts-token", ""), key.token or ""):
            raise ServiceError("Unauthorized", "The security token is not that of the access id.")
        if key.revoked:
            code = "AuthenticationRequestExpired" if key.token else "Unauthorized"
            raise ServiceError(code, "The credentials have expired.")
        return key


def string_to_sign(request: Request) -> str:
    standard = [request.headers.get(name, "") for name in ("content-md5", "content-type", "date")]
    named = sorted((request.headers | request.query).items())
    own = [f"{name}:{value}" for name, value in named if name.startswith("x-odps-")]
    pairs = sorted(request.query.items())
    query = "&".join(f"{name}={value}" if value else name for name, value in pairs)
    path = request.path.removeprefix("/api") if request.service == REST else request.path
    return "\n".join([request.method, *standard, *own, f"{path}?{query}" if query else path])


def sign(text: str, secret: str, day: str | None, region: str) -> str:
    """V4 with a day, and V2 without."""
    key = secret.encode()
    if day:
        key = b"aliyun_v4" + key
        for step in (day, region, "odps", "aliyun_v4_request"):
            key = hmac.digest(key, step.encode(), "sha256")
    return base64.b64encode(hmac.digest(key, text.encode(), "sha1")).decode()


def _same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(), expected.encode())


def _check_date(request: Request) -> None:
    try:
        sent = parsedate_to_datetime(request.headers.get("date", "")).timestamp()
    except ValueError:
        raise ServiceError("InvalidArgument", "The Date header is malformed.") from None
    if abs(sent - time.time()) > _MAX_SKEW:
        raise ServiceError("RequestTimeTooSkewed", "The Date header is over 15 minutes off.")
