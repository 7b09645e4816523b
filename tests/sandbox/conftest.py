from contextlib import ExitStack, closing

import psycopg
import pytest
from java_programs import JavaClient
from raw_client import Stream


@pytest.fixture
def sandbox(shared_sandbox):
    """Its table `t (id, v)` is empty, has one shard and is logged."""
    shared_sandbox.execute("""
        CREATE TABLE t (id bigint PRIMARY KEY, v bigint)
        WITH (binlog_level = 'replica', shard_count = 1)""")
    yield shared_sandbox
    shared_sandbox.reset()


@pytest.fixture
def cleanup(sandbox):
    with ExitStack() as stack:
        yield lambda resource: stack.enter_context(closing(resource))


@pytest.fixture
def connect(sandbox, cleanup):
    return lambda **options: cleanup(psycopg.connect(sandbox.uri(), autocommit=True, **options))


@pytest.fixture
def sql(connect):
    return connect()


@pytest.fixture
def stream(sandbox, cleanup):
    return lambda table="t", **options: cleanup(Stream(sandbox.uri(), table, **options))


@pytest.fixture
def java_client(sandbox, cleanup):
    return lambda *modes: cleanup(JavaClient(sandbox, *modes))
