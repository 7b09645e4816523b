"""The metadata service: the project, its tables, their partitions, and the way to the tunnel."""

import base64
import hashlib
import json
from email.utils import formatdate
from typing import Any
from xml.sax.saxutils import escape, quoteattr

from tailrace.sandbox.maxcompute.accounts import OWNER
from tailrace.sandbox.maxcompute.datatypes import Column
from tailrace.sandbox.maxcompute.messages import Request, Response, ServiceError, as_xml, elements
from tailrace.sandbox.maxcompute.project import PROJECT, Project, parse_partition
from tailrace.sandbox.maxcompute.tables import DEFAULT_SCHEMA, Partition, Table, Values


def describe_project(_project: Project, _request: Request) -> Response:
    response = as_xml("Project", elements(Name=PROJECT, Type="managed") + "<Properties/>")
    response.headers["x-odps-owner"] = OWNER
    response.headers |= dict.fromkeys(("x-odps-creation-time", "Last-Modified"), http_date(0))
    return response


def route(project: Project, request: Request) -> Response:
    return Response(project.tunnels[request.query.get("quotaName", "")].encode())


def describe_table(project: Project, request: Request) -> Response:
    with project.lock:
        table = project.table(request)
        partitions = list(table.partitions.values())
    size = sum(partition.size for partition in partitions)
    details: dict[str, Any] = _times(table)
    if "extended" in request.query:
        details |= {"PhysicalSize": size, "FileNum": len(partitions), "Reserved": _reserved(table)}
    else:
        details |= {
            "columns": list(map(_column, table.columns)),
            "partitionKeys": list(map(_column, table.levels)),
            "size": size,
            "recordNum": sum(len(partition.rows) for partition in partitions),
            "isVirtualView": table.kind == "VIRTUAL_VIEW",
            "isExternal": table.kind == "EXTERNAL_TABLE",
            "lifecycle": -1,
        }
    schema, _, name = table.name.rpartition(".")
    summary = elements(
        Name=name,
        TableId=table.id,
        Project=PROJECT,
        SchemaName=schema or DEFAULT_SCHEMA,
        Type=table.kind,
        Owner=OWNER,
        CreationTime=http_date(table.created),
        LastModifiedTime=http_date(table.modified),
    )
    return as_xml("Table", summary + _schema(details))


def describe_partition(project: Project, request: Request) -> Response:
    with project.lock:
        table, values = project.partition(request)
        partition = table.partitions[values]
    details = {"partitionSize": partition.size, "partitionRecordNum": len(partition.rows)}
    if "extended" in request.query:
        details = {"PhysicalSize": partition.size, "FileNum": min(len(partition.rows), 1)}
    return as_xml("Partition", _schema(_times(partition) | details))


def list_partitions(project: Project, request: Request) -> Response:
    with project.lock:
        table = project.table(request)
        if not table.levels:
            raise ServiceError("InvalidArgument", f"Table {table.name} is not partitioned.")
        found = table.under(parse_partition(table, request.partition, complete=False))
    if "name" in request.query:
        names = (elements(Name=table.spec(values, "{}='{}'")) for values in found)
        return as_xml("Partitions", "".join(f"<Partition>{name}</Partition>" for name in names))

    reverse, marker = "reverse" in request.query, request.query.get("marker")
    ordered = sorted(((_marker(values), values) for values in found), reverse=reverse)
    if marker:
        ordered = [item for item in ordered if (item[0] < marker if reverse else item[0] > marker)]
    most = max(min(request.number("maxitems", 1000), project.switches.page_size), 1)
    page = "".join(_partition(table, values, found[values]) for _, values in ordered[:most])
    following = ordered[most - 1][0] if len(ordered) > most else ""
    return as_xml("Partitions", elements(Marker=following, MaxItems=most) + page)


def _marker(values: Values) -> str:
    """Also the listing's order. The real one is unknown, so this is none that a client can use."""
    return base64.b64encode(hashlib.sha1(repr(values).encode()).digest()).decode().replace("+", "-")


def _partition(table: Table, values: Values, partition: Partition) -> str:
    levels = "".join(
        f"<Column Name={quoteattr(level.name)} Value={quoteattr(value)}/>"
        for level, value in zip(table.levels, values, strict=True)
    )
    times = elements(
        CreationTime=partition.created,
        LastDDLTime=partition.created,
        LastModifiedTime=partition.modified,
    )
    return f"<Partition>{levels}{times}</Partition>"


def _reserved(table: Table) -> str:
    reserved: dict[str, Any] = {
        "Transactional": str(table.transactional).lower(),
        "schema_version": str(table.schema_version),
    }
    if table.primary_key:
        reserved |= {
            "PrimaryKey": table.primary_key,
            "ClusterType": "hash",
            "ClusterCols": table.primary_key,
            "BucketNum": table.buckets,
        }
    return json.dumps(reserved)


def _column(column: Column) -> dict[str, Any]:
    name, kind, nullable = column
    return {"name": name, "type": str(kind), "comment": "", "label": "", "isNullable": nullable}


def _times(thing: Table | Partition) -> dict[str, int]:
    created, modified = thing.created, thing.modified
    return {"createTime": created, "lastDDLTime": created, "lastModifiedTime": modified}


def _schema(details: dict[str, Any]) -> str:
    return f'<Schema format="Json">{escape(json.dumps(details))}</Schema>'


def http_date(seconds: int) -> str:
    return formatdate(seconds, usegmt=True)
