"""SQL instances, for the two statements that make and empty a table. Each ends at once."""

import base64
import re
import secrets
import xml.etree.ElementTree as ET

from tailrace.sandbox.maxcompute import metadata
from tailrace.sandbox.maxcompute.datatypes import Column, Type, unquote
from tailrace.sandbox.maxcompute.messages import Request, Response, ServiceError, as_xml, elements
from tailrace.sandbox.maxcompute.project import PROJECT, Project
from tailrace.sandbox.maxcompute.tables import Partition, Table, full_name

_NAME = r"(?:`(?:[^`]|``)+`|\w+)"
_TABLE = rf"(?:{PROJECT}\.)?(?:(?P<schema>{_NAME})\.)?(?P<table>{_NAME})"
_CREATE = re.compile(
    rf"""CREATE\ TABLE\ (?P<lenient>IF\ NOT\ EXISTS\ )?{_TABLE}\s*\((?P<columns>.*?)
    (?:,\s*PRIMARY\ KEY\s*\((?P<key>[^)]*)\)\s*)?\)
    (?:\s*PARTITIONED\ BY\s*\((?P<levels>.*?)\))?
    (?P<transactional>\s*TBLPROPERTIES\s*\(\s*'transactional'\s*=\s*'true'\s*\))?\s*;\s*""",
    re.DOTALL | re.IGNORECASE | re.VERBOSE,
)
_TRUNCATE = re.compile(rf"TRUNCATE TABLE {_TABLE}\s*;\s*", re.IGNORECASE)
_COLUMN = re.compile(rf"\s*({_NAME})\s+(.+?)(\s+NOT NULL)?\s*", re.DOTALL | re.IGNORECASE)


def create(project: Project, request: Request) -> Response:
    try:
        task = ET.fromstring(request.body).find("Job/Tasks/SQL")
    except ET.ParseError:
        task = None
    if task is None:
        raise ServiceError("InvalidArgument", "The body is not a job with a SQL task.")
    settings = task.findtext("Config/Property[Name='settings']/Value", "")
    schema = re.search(r'"odps\.default\.schema":\s*"(\w+)"', settings)
    try:
        _run(project, task.findtext("Query", ""), schema[1] if schema else None)
        failure = ""
    except ValueError as error:
        failure = f"ODPS-0130071:Semantic analysis exception - {error}"
    name = secrets.token_hex(12)
    project.instances[name] = task.findtext("Name", ""), failure
    location = f"http://{request.headers['host']}{request.path}/{name}"
    return Response(headers={"Location": location}, status=201)


def describe(project: Project, request: Request) -> Response:
    try:
        name, failure = project.instances[request.path.rpartition("/")[2]]
    except KeyError:
        raise ServiceError("NoSuchObject", "The instance does not exist.") from None
    content = elements(Status="Terminated")
    if request.query.keys() & {"taskstatus", "result"}:
        task = elements(Name=name, Status="Failed" if failure else "Success")
        if "result" in request.query:
            text = base64.b64encode(failure.encode()).decode()
            task += f'<Result Transform="Base64" Format="text">{text}</Result>'
        content += f'<Tasks><Task Type="SQL">{task}</Task></Tasks>'
    response = as_xml("Instance", content)
    response.headers["x-odps-start-time"] = metadata.http_date(int(project.now()))
    return response


def _run(project: Project, sql: str, default_schema: str | None) -> None:
    statement = _CREATE.fullmatch(sql) or _TRUNCATE.fullmatch(sql)
    if statement is None:
        raise ValueError("the sandbox runs only plain CREATE TABLE and TRUNCATE TABLE")
    schema = _unquoted(statement["schema"]) if statement["schema"] else default_schema
    name = full_name(_unquoted(statement["table"]), schema)
    with project.changing():
        if statement.re is _TRUNCATE:
            if name not in project.tables or project.tables[name].levels:
                raise ValueError(f"there is no table {name} without partitions")
            project.tables[name].partitions[()] = Partition()
        elif name not in project.tables:
            project.tables[name] = _table(name, statement)
        elif not statement["lenient"]:
            raise ValueError(f"table {name} exists already")


def _table(name: str, statement: re.Match[str]) -> Table:
    columns, levels = (_columns(statement[part] or "") for part in ("columns", "levels"))
    key = [_unquoted(part) for part in re.findall(_NAME, statement["key"] or "")]
    transactional = bool(statement["transactional"])
    if key and (not transactional or any(one.nullable for one in columns if one.name in key)):
        raise ValueError("a primary key needs a transactional table, and columns that are NOT NULL")
    return Table(name, columns, levels, key, transactional, 16, "MANAGED_TABLE")


def _columns(text: str) -> list[Column]:
    parts, depth = [""], 0
    for token in re.findall(r"`(?:[^`]|``)*`|.", text, re.DOTALL):
        depth += (token in "(<") - (token in ")>")
        if token == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += token
    matches = [_COLUMN.fullmatch(part) for part in parts if text]
    if not all(matches):
        raise ValueError("a column is a name and a type")
    return [Column(_unquoted(one[1]), Type.parse(one[2]), not one[3]) for one in matches if one]


def _unquoted(name: str) -> str:
    return unquote(name).lower()
