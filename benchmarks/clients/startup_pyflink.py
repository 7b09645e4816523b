"""PyFlink's first row, through the JDBC connector. The argument is the folder of its jars."""

import os
import sys
from pathlib import Path

from pyflink.java_gateway import get_gateway
from pyflink.table import EnvironmentSettings, TableEnvironment

from benchmarks.clients.meter import cpu_s, cpu_s_of, peak_mb, report
from benchmarks.clients.task import QUERY, TABLE

flink = TableEnvironment.create(EnvironmentSettings.in_batch_mode())
jars = ";".join(jar.as_uri() for jar in Path(sys.argv[1]).glob("*.jar"))
flink.get_config().set("pipeline.jars", jars).set("parallelism.default", "1")
flink.execute_sql(
    """
    CREATE TABLE {table} (id BIGINT, user_id INT) WITH (
        'connector' = 'jdbc',
        'url' = 'jdbc:postgresql://{PGHOST}:{PGPORT}/{PGDATABASE}',
        'table-name' = '{table}',
        'username' = '{PGUSER}',
        'password' = '{PGPASSWORD}'
    )""".format(table=TABLE, **os.environ)
)
row = next(flink.execute_sql(QUERY).collect())

# Most of the work happens in the JVM, which is a process of its own.
jvm = str(get_gateway().jvm.java.io.File("/proc/self").getCanonicalFile().getName())
report(
    first_id=row[0],
    cpu_s=cpu_s() + cpu_s_of(jvm),
    peak_mb=peak_mb() + peak_mb(jvm),
)
