"""A job that follows, looks up and writes MaxCompute tables, under random faults."""

import random
import threading
from collections import defaultdict
from contextlib import contextmanager

import pytest
from checks import bag
from crashing import Program
from fault_trial import SEED, Trial

import tailrace as pf

USERS = 50
JOB = """
    def read(table, **more):
        return pf.read_odps(table_name=table, schema="infer", **login, **more)

    writes = pf.create_statement_set()
    def write(frame, table, **more):
        soon = {"flush_interval_ms": 100, "sleep_millis": 10}
        frame.write_odps(table_name=table, statement_set=writes, **soon, **login, **more)

    orders = read("orders", start_partition="ds=0", subscribe_interval_in_sec=1)
    facts = orders.join_asof(read("users"), by="user_id", how="left")
    write(facts.select("id", "amount", "country"), "facts")
    amount = pf.col("amount")
    totals = facts.group_by("country").agg(n=amount.count, total=amount.sum)
    write(totals, "totals", enable_upsert=True)
    writes.execute()
    print("started")
"""


def country_of(user):
    return f"c{user % 9}"


class LakeTrial(Trial):
    hand_overs = ("torn write", "before sync", "after sync")

    def __init__(self, odps, program, rng):
        super().__init__(program, rng)
        self.odps = odps
        self.orders = []
        self.server_faults = [self.kill_in_a_commit, self.refuse, self.cut, self.freeze]
        for limit in ["download_sessions", "upload_sessions", "blocks", "commits"]:
            setattr(odps.switches, limit, None)
        users = range(USERS)
        odps.create_table("users", {"user_id": users, "country": [*map(country_of, users)]})

    def start_afresh(self):
        self.program.kill()
        if self.program.folder.exists():
            pf.retire(self.program.folder)
        for table in {"orders", "facts", "totals"} & {*self.odps.tables()}:
            self.odps.drop_table(table)
        self.orders = []
        ids = {"id": "bigint", "amount": "bigint"}
        self.odps.create_table(
            "orders", types=ids | {"user_id": "bigint", "ds": "string"}, partitioned_by="ds"
        )
        self.odps.create_table("facts", types=ids | {"country": "string"})
        sums = {"country": "string", "n": "bigint", "total": "bigint"}
        self.odps.create_table("totals", types=sums, primary_key="country")

    @contextmanager
    def writing(self):
        stop, rng = threading.Event(), random.Random(self.rng.random())

        def write():
            while not stop.wait(0.2):
                first = len(self.orders)
                rows = [(first + n, rng.randrange(1000), rng.randrange(USERS)) for n in range(200)]
                columns = zip(["id", "amount", "user_id"], zip(*rows, strict=True), strict=True)
                self.odps.write("orders", dict(columns), partition=f"ds={first:09}")
                self.orders += rows

        writer = threading.Thread(target=write)
        writer.start()
        try:
            yield
        finally:
            stop.set()
            writer.join()

    def _meet(self, plan_fault, *operations):
        """Plans a fault for one of the operations, and waits for it."""
        before = sum(sent.faulted for sent in self.odps.requests)
        fault = plan_fault(self.rng.choice(operations))
        self.wait_until(lambda: sum(sent.faulted for sent in self.odps.requests) > before)
        return fault

    def kill_in_a_commit(self):
        def hold(operation):
            return self.odps.faults.hold(operation, after=self.rng.random() < 0.5)

        with self._meet(hold, "upload.commit", "upsert.commit"):
            self.program.kill()
        return True

    def refuse(self):
        self._meet(self.odps.faults.throttle, "download.*", "upload.*", "upsert.*")
        self.odps.cut_connections()
        return True

    def cut(self):
        def cut(operation):
            return self.odps.faults.cut(operation, self.rng.randrange(9), after=True)

        self._meet(cut, "download.read", "upload.create", "upload.commit", "upsert.create")
        return True

    def freeze(self):
        def hold(operation):
            return self.odps.faults.hold(operation, after=True)

        with self._meet(hold, "download.read", "upload.write", "upsert.write"):
            self.rng.choice([self.odps.cut_connections, self.program.kill, lambda: None])()
        return True

    def differences(self):
        facts = [(key, amount, country_of(user)) for key, amount, user in self.orders]
        amounts = defaultdict(list)
        for _, amount, country in facts:
            amounts[country].append(amount)
        totals = [(country, len(own), sum(own)) for country, own in amounts.items()]
        found = [
            (bag(tuple(row.values()) for row in self.odps.read(table).to_pylist()), bag(rows))
            for table, rows in [("facts", facts), ("totals", totals)]
        ]
        return [(have - want, want - have) for have, want in found if have != want]


@pytest.mark.timeout(0)
def test_the_tables_end_equal_to_the_query(odps, tmp_path):
    with Program(tmp_path, JOB, login=odps.login()) as program:
        LakeTrial(odps, program, random.Random(f"{SEED} MaxCompute")).run()
