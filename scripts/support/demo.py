"""Scans orders on a private PostgreSQL server, follows their changes, and keeps totals."""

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
           (ARRAY['ada', 'bo', 'chen', 'dana', 'emil'])[n % 5 + 1] AS user_id,
           (n::bigint * 7919 % 50000 / 100.0)::numeric(12, 2) AS amount,
           (ARRAY['new', 'paid', 'shipped'])[n % 3 + 1] AS status,
           timestamp '2026-01-01' + n * interval '1 second' AS placed_at
    FROM generate_series(1, {rows}) n;
    ALTER TABLE orders ADD PRIMARY KEY (order_id), REPLICA IDENTITY FULL
"""
CREATE_OTHERS = """
    CREATE TABLE users (user_id text PRIMARY KEY, country text);
    INSERT INTO users VALUES ('ada', 'UK'), ('bo', 'Sweden'), ('chen', 'China'), ('ivy', 'Kenya');
    CREATE TABLE revenue (country text PRIMARY KEY, revenue numeric(20, 2))
"""
BURST = [
    "UPDATE orders SET amount = amount + 10 WHERE order_id % 100 = 0",
    "UPDATE orders SET user_id = 'ivy' WHERE order_id % 100 = 1",
    "DELETE FROM orders WHERE order_id % 100 = 2",
]
EXPECTED = """
    SELECT coalesce(country, 'unknown'), sum(amount) FROM orders LEFT JOIN users USING (user_id)
    GROUP BY 1 ORDER BY 1
"""
PATIENCE_SECONDS = 120
BOLD, DIM, RED, GREEN, CYAN = 1, 2, 31, 32, 36
PAUSE_SECONDS = 0.6


def styled(text: str, style: int) -> str:
    return f"\033[{style}m{text}\033[0m" if sys.stdout.isatty() else text


def heading(title: str, *code: str) -> None:
    print(f"\n{styled(title, BOLD)}")
    for line in code:
        print(styled(f"{'...' if line.startswith(' ') else '>>>'} {line}", CYAN))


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
    for new, user in enumerate(itertools.cycle(["fay", "gus", "hana"]), first_id):
        yield f"INSERT INTO orders VALUES ({new}, '{user}', {new % 90 + 9}.50, 'new', now())", 1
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
                row = "{order_id:>9}  {user_id:<5} {amount:>7}  {status:<8}".format_map(change)
                print(f"  {styled(kind, GREEN if kind.startswith('+') else RED)} {row} {delay}")
            time.sleep(PAUSE_SECONDS)


def check_revenue(database: psycopg.Connection, job: pf.WriteJob) -> None:
    """Waits until the table equals the same query in SQL, and prints it."""
    expected = database.execute(EXPECTED).fetchall()
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (rows := database.execute("TABLE revenue ORDER BY country").fetchall()) != expected:
        if time.monotonic() > deadline:
            sys.exit(f"The table has {rows}, and the query gives {expected}.")
        with contextlib.suppress(TimeoutError):
            job.wait(0.05)
    for country, revenue in rows:
        print(f"  {country:<8} {revenue:>16,}")
    print(f"  {styled('in step:', GREEN)} equal to the same query in SQL")


def keep_revenue(uri: str, database: psycopg.Connection) -> None:
    heading(
        "Keeping the revenue of each country in a table",
        'orders = pf.read_postgres(uri, table_name="orders")',
        'users = pf.read_postgres(uri, table_name="users", binlog=False)',
        '(orders.join_asof(users, on=pf.proctime(), by="user_id", how="left")',
        '    .with_column("country", pf.col("country").if_null("unknown"))',
        '    .group_by("country").agg(revenue=pf.col("amount").sum)',
        '    .write_postgres(uri, table_name="revenue"))',
    )
    database.execute(CREATE_OTHERS)
    orders = pf.read_postgres(uri, table_name="orders")
    users = pf.read_postgres(uri, table_name="users", binlog=False)
    with (
        orders.join_asof(users, on=pf.proctime(), by="user_id", how="left")
        .with_column("country", pf.col("country").if_null("unknown"))
        .group_by("country")
        .agg(revenue=pf.col("amount").sum)
        .write_postgres(uri, table_name="revenue")
    ) as job:
        check_revenue(database, job)
        for statement in BURST:
            print(styled(f"{statement}  -- {database.execute(statement).rowcount:,} rows", DIM))
        check_revenue(database, job)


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
            keep_revenue(server.uri(), database)
    except KeyboardInterrupt:
        heading("Interrupted. The server is stopped and its files are gone.")
        return 130
    heading("Done. The server is stopped and its files are gone.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
