"""Local stand-ins for the cloud services, for running and testing jobs with no account."""

from tailrace.sandbox._sandbox import Sandbox
from tailrace.sandbox.faults import Fault, Hold, flipped, truncated
from tailrace.sandbox.hologres.accounts import TemporaryLogin
from tailrace.sandbox.hologres.faults import Faults
from tailrace.sandbox.hologres.journal import Connection, Statement
from tailrace.sandbox.hologres.switches import Switches
from tailrace.sandbox.hologres.wire import ServerError

__all__ = [
    "Connection",
    "Fault",
    "Faults",
    "Hold",
    "Sandbox",
    "ServerError",
    "Statement",
    "Switches",
    "TemporaryLogin",
    "flipped",
    "truncated",
]
