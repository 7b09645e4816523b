"""The `tailrace_sandbox` fixture, which pytest finds once tailrace is installed."""

from collections.abc import Iterator

import pytest

from tailrace.sandbox import Sandbox


@pytest.fixture(scope="session")
def _tailrace_shared_sandbox() -> Iterator[Sandbox]:
    with Sandbox() as sandbox:
        yield sandbox


@pytest.fixture
def tailrace_sandbox(_tailrace_shared_sandbox: Sandbox) -> Iterator[Sandbox]:
    """A sandbox with an empty database, no faults and the default switches."""
    yield _tailrace_shared_sandbox
    _tailrace_shared_sandbox.reset()
