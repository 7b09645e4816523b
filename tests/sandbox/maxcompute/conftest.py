from functools import partial

import pytest
from odps_clients import JavaSdk, PyOdps
from raw_tunnel import RawTunnel

from tailrace.sandbox.pytest_plugin import _tailrace_shared_odps, tailrace_odps  # noqa: F401


@pytest.fixture
def odps(tailrace_odps):  # noqa: F811
    """Its table `t` has the ids 0 to 99."""
    tailrace_odps.create_table("t", {"id": range(100), "name": [f"row {n}" for n in range(100)]})
    return tailrace_odps


@pytest.fixture(scope="session")
def java():
    with JavaSdk() as sdk:
        yield sdk


@pytest.fixture(params=["pyodps", "java"])
def connect(request, odps):
    """Makes a client of each SDK in turn."""
    is_java = request.param == "java"
    return partial(request.getfixturevalue("java").connect if is_java else PyOdps, odps)


@pytest.fixture
def raw(odps):
    return RawTunnel(odps)
