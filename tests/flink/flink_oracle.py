"""Evaluates expressions and queries in Apache Flink. `real_flink` runs it."""

import json
import sys
from decimal import Decimal
from pathlib import Path

from py4j.java_gateway import JavaObject
from py4j.protocol import Py4JError
from pyflink.java_gateway import get_gateway
from pyflink.table import DataTypes, EnvironmentSettings, TableEnvironment, expression, expressions
from pyflink.util.exceptions import JavaException

CASES_PER_JOB = 100
FAILURES = (Py4JError, JavaException, StopIteration, TypeError, AttributeError)


class DataType:
    """Flink's types under the DataFrame API's names."""

    bool, string, binary = DataTypes.BOOLEAN, DataTypes.STRING, DataTypes.BYTES
    int8, int16 = DataTypes.TINYINT, DataTypes.SMALLINT
    int32, int64 = DataTypes.INT, DataTypes.BIGINT
    float32, float64, decimal = DataTypes.FLOAT, DataTypes.DOUBLE, DataTypes.DECIMAL
    date, time = DataTypes.DATE, DataTypes.TIME
    timestamp, timestamp_ltz = DataTypes.TIMESTAMP, DataTypes.TIMESTAMP_LTZ


NAMES = vars(expression) | vars(expressions) | {"DataType": DataType, "Decimal": Decimal}


def plain(value):
    if isinstance(value, JavaObject):
        return value.toString()
    if isinstance(value, bytes | bytearray):
        return value.hex()
    return str(value) if isinstance(value, Decimal) else value


def cause_of(error):
    lines = str(error.__context__ or error).splitlines()
    return [lines[0], *(line for line in lines if line.startswith((": ", "Caused by")))][-1][:300]


def changes_of(table):
    job = table._j_table.execute().collect()
    rows = []
    while job.hasNext():
        rows.append(job.next())
    return rows


def types_of(table):
    types = table._j_table.getResolvedSchema().getColumnDataTypes()
    return [data_type.nullable() for data_type in types]


def run(table, cases):
    """One job, unless it fails: then it is halved until the case to blame is found."""
    columns = [column.alias(f"c{n}") for n, (_, column) in enumerate(cases)]
    try:
        rows = changes_of(table.select(expressions.col("id"), *columns))
    except FAILURES as error:
        if len(cases) == 1:
            cases[0][0]["failure"] = cause_of(error)
        else:
            run(table, cases[: len(cases) // 2])
            run(table, cases[len(cases) // 2 :])
        return
    fields = sorted((row.getField for row in rows), key=lambda field: field(0))
    for n, (answer, _) in enumerate(cases, 1):
        answer["values"] = [plain(field(n)) for field in fields]


def evaluate(environment, request, folder):
    name, data = request["name"], folder / f"{request['name']}.json"
    data.write_text("".join(json.dumps(row) + "\n" for row in request["rows"]))
    environment.execute_sql(
        f"CREATE TABLE `{name}` ({request['columns']}) WITH "
        f"('connector' = 'filesystem', 'format' = 'json', 'path' = '{data}')"
    )
    table = environment.from_path(f"`{name}`")
    names = NAMES | {column: expressions.col(column) for column in request["rows"][0]}
    answers, runnable = {}, []
    for text, skipped in request["cases"].items():
        answer = answers[text] = {}
        try:
            column = eval(text, names)
            (data_type,) = types_of(table.select(column))
        except FAILURES as error:
            answer["refusal"] = cause_of(error)
            continue
        answer["type"] = data_type.toString()
        if skipped:
            null = get_gateway().jvm.Expressions.nullOf(data_type)
            column = names["id"].in_(-1, *skipped).then(null, column)
        runnable.append((answer, column))
    for first in range(0, len(runnable), CASES_PER_JOB):
        run(table, runnable[first : first + CASES_PER_JOB])
    return answers


def query(environment, text):
    try:
        table = eval(text, NAMES | {"table": environment.from_path, "sql": environment.sql_query})
        names, types = table.get_schema().get_field_names(), types_of(table)
        changes = [
            [row.getKind().shortString(), *(plain(row.getField(n)) for n in range(len(types)))]
            for row in changes_of(table)
        ]
    except FAILURES as error:
        return {"failure": cause_of(error)}
    return {"names": names, "types": [one.toString() for one in types], "changes": changes}


def main(folder):
    request = json.loads((folder / "request").read_text())
    TableEnvironment._open = lambda _: None  # It would start a worker for Python functions.
    environment = TableEnvironment.create(EnvironmentSettings.in_streaming_mode())
    settings = {
        "parallelism.default": "1",
        "table.local-time-zone": request["zone"],
        "rest.bind-address": "127.0.0.1",
        "rest.address": "127.0.0.1",
        "jobmanager.bind-host": "127.0.0.1",
        "taskmanager.bind-host": "127.0.0.1",
        "taskmanager.host": "127.0.0.1",
    }
    for key, value in settings.items():
        environment.get_config().set(key, value)
    answers = {one["name"]: evaluate(environment, one, folder) for one in request["tables"]}
    answers["queries"] = {text: query(environment, text) for text in request["queries"]}
    (folder / "answers").write_text(json.dumps(answers))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
