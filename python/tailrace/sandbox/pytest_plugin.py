"""The sandbox's fixtures, which pytest finds once tailrace is installed."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pytest

from tailrace.sandbox import Sandbox

if TYPE_CHECKING:
    from tailrace.sandbox.maxcompute import MaxComputeSandbox


@pytest.fixture(scope="session")
def _tailrace_shared_sandbox() -> Iterator[Sandbox]:
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def tailrace_sandbox(_tailrace_shared_sandbox: Sandbox) -> Iterator[Sandbox]:
    """A sandbox with an empty database, no faults and the default switches."""
    yield _tailrace_shared_sandbox
    _tailrace_shared_sandbox.reset()


@pytest.fixture(scope="session")
def _tailrace_shared_odps() -> Iterator["MaxComputeSandbox"]:
    from tailrace.sandbox.maxcompute import MaxComputeSandbox

    with MaxComputeSandbox() as odps:
        yield odps


@pytest.fixture
def tailrace_odps(_tailrace_shared_odps: "MaxComputeSandbox") -> Iterator["MaxComputeSandbox"]:
    """The same for MaxCompute alone, which needs no PostgreSQL."""
    yield _tailrace_shared_odps
    _tailrace_shared_odps.reset()
