"""Scans orders on a private PostgreSQL server, follows their changes, and keeps a copy."""

import argparse
import contextlib
import itertools
import signal
import sys
import time
from collections.abc import Iterator

import psycopg
import pyarrow as pa

import tailrace as pf
from tailrace.sandbox.postgres import PostgresServer

CREATE = """
    CREATE TABLE orders AS
    SELECT n::bigint AS order_id,
           (ARRAY['Ada', 'Bo', 'Chen', 'Dana', 'Emil'])[n % 5 + 1] AS buyer,
           (n::bigint * 7919 % 50000 / 100.0)::numeric(12, 2) AS amount,
           (ARRAY['new', 'paid', 'shipped'])[n % 3 + 1] AS status,
           timestamp '2026-01-01' + n * interval '1 second' AS placed_at
    FROM generate_series(1, {rows}) n;
    ALTER TABLE orders ADD PRIMARY KEY (order_id), REPLICA IDENTITY FULL
"""
CREATE_COPY = """
    CREATE TABLE buyers (buyer text PRIMARY KEY, country text);
    INSERT INTO buyers VALUES ('Ada', 'UK'), ('Bo', 'Sweden'), ('Chen', 'China'), ('Fay', 'Kenya');
    CREATE TABLE paid_orders (order_id bigint PRIMARY KEY, amount numeric(12, 2), country text)
"""
BURST = [
    "UPDATE orders SET status = 'paid' WHERE order_id % 100 = 0",
    "UPDATE orders SET status = 'shipped' WHERE order_id % 100 = 1",
    "UPDATE orders SET buyer = 'Fay' WHERE order_id % 100 = 2",
    "DELETE FROM orders WHERE order_id % 100 = 3",
]
FINGERPRINT = "SELECT count(*), sum(hashtextextended(rows::text, 0)) FROM ({}) rows"
EXPECTED = """
    SELECT order_id, amount, country FROM orders LEFT JOIN buyers USING (buyer)
    WHERE status = 'paid'
"""
PATIENCE_SECONDS = 120
BOLD, DIM, RED, GREEN, CYAN = 1, 2, 31, 32, 36
PAUSE_SECONDS = 0.6


def styled(text: str, style: int) -> str:
    return f"\033[{style}m{text}\033[0m" if sys.stdout.isatty() else text


def heading(title: str, *code: str) -> None:
    print(f"\n{styled(title, BOLD)}")
    for line in code:
        print(styled(f">>> {line}", CYAN))


def load(database: psycopg.Connection, rows: int) -> None:
    heading(f"Loading {rows:,} orders")
    database.execute(CREATE.format(rows=rows))
    # Otherwise the first reader pays for marking every new row as committed.
    database.execute("VACUUM (FREEZE, ANALYZE) orders")


def scan(uri: str) -> None:
    heading(
        "Scanning them into Arrow",
        'orders = pf.read_postgres(uri, table_name="orders", binlog=False)',
        "orders.to_arrow()",
    )
    start = time.perf_counter()
    orders = pf.read_postgres(uri, table_name="orders", binlog=False)
    table: pa.Table = orders.to_arrow()
    seconds = time.perf_counter() - start
    rate = styled(f"{table.num_rows / seconds / 1e6:.1f} million rows a second", GREEN)
    print(f"{table.num_rows:,} rows ({table.nbytes / 1e6:.0f} MB) in {seconds:.2f} s: {rate}")

    heading("Filtering on the server", 'orders.filter(pf.col("amount") > 499).show(3)')
    orders.filter(pf.col("amount") > 499).show(3)


def writes(first_id: int) -> Iterator[tuple[str, int]]:
    """Endless statements, each with the number of changes that it makes."""
    for new, buyer in enumerate(itertools.cycle(["Fay", "Gus", "Hana"]), first_id):
        yield f"INSERT INTO orders VALUES ({new}, '{buyer}', {new % 90 + 9}.50, 'new', now())", 1
        yield f"UPDATE orders SET status = 'paid' WHERE order_id = {new}", 2
        yield f"DELETE FROM orders WHERE order_id = {new - 1}", 1


def follow(uri: str, database: psycopg.Connection, first_id: int, seconds: float) -> None:
    heading(
        "Following changes while another connection writes",
        'live = pf.read_postgres(uri, table_name="orders", binlog_startup_mode="LATEST_OFFSET")',
        "live.iter_rows(include_row_kind=True)",
    )
    live = pf.read_postgres(uri, table_name="orders", binlog_startup_mode="LATEST_OFFSET")
    with live.iter_rows(include_row_kind=True) as changes:
        for statement, count in itertools.islice(writes(first_id), round(seconds / PAUSE_SECONDS)):
            print(styled(statement, DIM))
            start = time.perf_counter()
            database.execute(statement)
            for change in itertools.islice(changes, count):
                delay = styled(f"after {(time.perf_counter() - start) * 1000:.1f} ms", DIM)
                kind = change["__row_kind__"]
                row = "{order_id:>9}  {buyer:<5} {amount:>7}  {status:<8}".format_map(change)
                print(f"  {styled(kind, GREEN if kind.startswith('+') else RED)} {row} {delay}")
            time.sleep(PAUSE_SECONDS)


def check_copy(database: psycopg.Connection, job: pf.WriteJob) -> None:
    """Waits until the copy equals the same query in SQL."""
    expected = database.execute(FINGERPRINT.format(EXPECTED)).fetchall()
    deadline = time.monotonic() + PATIENCE_SECONDS
    while database.execute(FINGERPRINT.format("TABLE paid_orders")).fetchall() != expected:
        if time.monotonic() > deadline:
            sys.exit("The copy differs from the query.")
        with contextlib.suppress(TimeoutError):
            job.wait(0.2)
    print(f"  {styled('in step:', GREEN)} {expected[0][0]:,} rows, equal to the same join in SQL")


def keep_in_step(uri: str, database: psycopg.Connection) -> None:
    heading(
        "Keeping a filtered, enriched copy in step",
        'paid = pf.read_postgres(uri, table_name="orders").filter(status="paid")',
        'buyers = pf.read_postgres(uri, table_name="buyers", cache="LRU")',
        'joined = paid.join_asof(buyers, by="buyer", how="left")',
        'copy = joined.select("order_id", "amount", "country")',
        'copy.write_postgres(uri, table_name="paid_orders")',
    )
    database.execute(CREATE_COPY)
    paid = pf.read_postgres(uri, table_name="orders").filter(status="paid")
    buyers = pf.read_postgres(uri, table_name="buyers", cache="LRU")
    copy = paid.join_asof(buyers, by="buyer", how="left").select("order_id", "amount", "country")
    with copy.write_postgres(uri, table_name="paid_orders") as job:
        check_copy(database, job)
        for statement in BURST:
            print(styled(f"{statement}  -- {database.execute(statement).rowcount:,} rows", DIM))
        check_copy(database, job)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument("--rows", type=int, default=3_000_000, help="how many orders to load")
    parser.add_argument("--seconds", type=float, default=5.5, help="how long to follow changes")
    arguments = parser.parse_args()
    if arguments.rows < 1 or not 0 <= arguments.seconds <= 86_400:
        parser.error("--rows must be at least 1, and --seconds from 0 to 86400")
    # The server is a daemon: it would outlive a process that these simply ended.
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)

    heading("Starting a private PostgreSQL server")
    try:
        with PostgresServer() as server, psycopg.connect(server.uri(), autocommit=True) as database:
            print(f"Listening on {server.host}:{server.port}, with its files in {server.folder}")
            load(database, arguments.rows)
            scan(server.uri())
            follow(server.uri(), database, arguments.rows + 1, arguments.seconds)
            keep_in_step(server.uri(), database)
    except KeyboardInterrupt:
        heading("Interrupted. The server is stopped and its files are gone.")
        return 130
    heading("Done. The server is stopped and its files are gone.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
