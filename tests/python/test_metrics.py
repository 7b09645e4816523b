"""A job's figures, in Python and as Prometheus reads them."""

import re
import socket
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.request import ProxyHandler, build_opener

import pytest
from checks import DEADLINE, explained, raises, wait_until
from prometheus_client.parser import text_string_to_metric_families

import tailrace as pf
from tailrace import col
from tailrace.sandbox.postgres import free_port

ROOT = Path(__file__).parents[2]


@pytest.fixture
def port():
    pf.config.set("metrics.reporter.prom.port", number := free_port())
    return number


def fetch(port, path="/metrics", host="127.0.0.1", data=None):
    opener = build_opener(ProxyHandler({}))
    with opener.open(f"http://{host}:{port}{path}", data, DEADLINE) as response:
        assert response.headers["Content-Type"].startswith("text/plain; version=0.0.4")
        return response.read().decode()


def scrape(port):
    families = list(text_string_to_metric_families(fetch(port)))
    assert len({family.name for family in families}) == len(families)
    return {family.name: family for family in families}


def samples(port, family):
    return {tuple(sorted(one.labels.items())): one.value for one in scrape(port)[family].samples}


def jobs_at(port):
    return {dict(labels)["job_name"] for labels in samples(port, "tailrace_source_rows_read")}


def test_each_step_counts_under_a_name_of_its_own(db):
    db.execute("INSERT INTO items SELECT n, n % 3 FROM generate_series(2, 100) n")
    db.execute("CREATE TABLE result (qty int PRIMARY KEY, n bigint)")
    counts = db.read().filter(col("id") % 2 == 0).group_by("qty").agg(col("id").count.alias("n"))
    job = db.write(counts.filter(col("n") > 0))
    db.wait_for_rows(job, "SELECT qty, count(*) FROM items WHERE id % 2 = 0 GROUP BY 1")
    figures = job.metrics()
    assert figures["source.rows_read[items]"] == figures["operator.rows_in[filter]"] == 100
    assert figures["source.bytes_read"] == figures["operator.bytes_in[filter]"] == 100 * 8
    assert figures["operator.rows_out[filter]"] == figures["operator.rows_in[aggregate]"] == 50
    assert figures["operator.rows_out[filter #2]"] == figures["sink.rows_received[result]"] >= 3
    assert figures["sink.bytes_received"] == 12 * figures["sink.rows_received"]
    assert figures["sink.rows_written[result]"] == figures["sink.rows_written"] >= 3
    assert figures["operator.state_keys[aggregate]"] == figures["state.keys"] == 3
    assert figures["operator.state_bytes[aggregate]"] == figures["state.bytes"] > 0
    assert "operator.rows_in" not in figures


def test_an_iterator_counts_its_cache_and_keeps_its_figures_after_its_end(db):
    db.create_table("users", "qty int PRIMARY KEY, name text", (10, "ann"))
    with db.read().join_asof(db.read("users", cache="LRU"), by="qty").iter_rows() as rows:
        next(rows)
        db.execute("INSERT INTO items VALUES (2, 10)")
        next(rows)
    figures = rows.metrics()
    assert figures["lookup.cache_misses[lookup users]"] == figures["lookup.cache_hits"] == 1
    assert figures["operator.rows_out[lookup users]"] == 2


def test_retries_are_counted_where_they_happen(holo, odps):
    holo.create_table("result", "id int PRIMARY KEY, qty int")
    holo.faults.fail_statements(r"^COPY \(", "53000", "Resource busy", times=2)
    holo.faults.fail_statements(r"(?i)^INSERT INTO .*result", "53000", "Resource busy", times=1)
    figures = holo.write(holo.scan()).metrics()
    assert (figures["retries[items]"], figures["retries[result]"], figures["retries"]) == (2, 1, 3)
    odps.faults.fail("upload.write", "InternalServerError", times=2)
    assert odps.save({"id": [1]}).metrics()["retries"] == 2


def test_prometheus_reads_what_python_does_with_names_as_labels(db, port):
    name, table = 'a "job"\\\nof ours é', '"it""ems\\"'
    pf.config.set("pipeline.name", name)
    db.execute(f"ALTER TABLE items RENAME TO {table}")
    with db.read(table).group_by("qty").agg(col("id").count).iter_rows() as rows:
        next(rows)
        wait_until(lambda: rows.metrics()["state.keys"])
        job = ("job_name", name)
        assert samples(port, "tailrace_source_rows_read") == {(job, ("source", table)): 1}
        assert samples(port, "tailrace_state_bytes") == {(job,): rows.metrics()["state.bytes"]}
        assert samples(port, "tailrace_operator_state_keys") == {
            (job, ("operator", "aggregate")): 1
        }
        families = scrape(port)
    assert families["tailrace_source_rows_read"].type == "counter"
    assert families["tailrace_state_bytes"].type == "gauge"
    assert all(one.documentation and one.type != "unknown" for one in families.values())


def test_the_jobs_of_a_process_share_a_port_that_closes_with_the_last(db, port):
    db.execute("CREATE TABLE result (id int PRIMARY KEY, qty int)")
    with db.write(db.read()):
        with db.read().iter_rows():
            assert jobs_at(port) == {"unnamed", "unnamed #2"}
        assert jobs_at(port) == {"unnamed"}
    with pytest.raises(URLError, match="refused"):
        fetch(port)
    with db.read().iter_rows():
        assert jobs_at(port) == {"unnamed"}


def test_only_the_chosen_address_and_pages_are_served(db, port):
    with db.read().iter_rows():
        assert "tailrace_retries_total" in fetch(port, "/")
        with pytest.raises(HTTPError, match="404"):
            fetch(port, "/other")
        with pytest.raises(HTTPError, match="405"):
            fetch(port, data=b"")
        with socket.create_connection(("127.0.0.1", port)) as stalled:
            stalled.sendall(b"GET /met")
            assert jobs_at(port) == {"unnamed"}
        with socket.socket() as beside:
            beside.bind(("127.0.0.2", port))  # It could not, beside a listener on every address.
    pf.config.set("metrics.reporter.prom.host", "127.0.0.2")
    with db.read().iter_rows():
        assert "tailrace_" in fetch(port, host="127.0.0.2")


def test_a_port_that_is_taken_fails_the_job_before_it_starts(db, port):
    with socket.create_server(("127.0.0.1", port)):
        db.refuses(pf.SetupError, port, "already in use", "metrics.reporter.prom.port")


@pytest.mark.parametrize(
    ("key", "value"), [("port", 0), ("port", 65_536), ("port", "1-9"), ("host", "")]
)
def test_an_impossible_address_is_refused(key, value):
    with raises(ValueError, f"metrics.reporter.prom.{key}"):
        pf.config.set(f"metrics.reporter.prom.{key}", value)


def test_a_host_with_no_port_is_shown_as_skipped():
    pf.config.set("metrics.reporter.prom.host", "127.0.0.2")
    assert "metrics.reporter.prom.port is not set" in explained(pf.range(1))


def test_the_manual_lists_every_metric():
    known = re.findall(
        r'^    \{"([\w.]+)"', (ROOT / "src/core/metric_catalog.cc").read_text(), re.MULTILINE
    )
    manual = (ROOT / "docs/monitoring.md").read_text()
    assert len(known) > 20
    assert [name for name in known if f"`{name}`" not in manual] == []
