"""Every name of the vendor's API is here with its signature, or is refused and documented."""

import inspect
import re
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace

import pytest
from checks import raises

import tailrace as pf
from tailrace._unsupported import GAPS

HERE = Path(__file__).parent
VENDOR = dict(re.findall(r"^([\w.]+)(.*)$", (HERE / "vendor_api.txt").read_text(), re.MULTILINE))
UNSUPPORTED = [name for gap in GAPS for name in gap.names.split()]
OWNERS = SimpleNamespace(
    pf=pf,
    DataFrame=pf.range(1),
    GroupedDataFrame=pf.range(1).group_by("id"),
    DataType=pf.DataType.int8(),
)
# What docs/compatibility.md says of the signatures: the vendor's text, and ours.
DEPARTURES = {
    "pf.udf": ("deterministic=True", "deterministic=None"),
    "DataFrame.iter_batches": (")", ", include_row_kind=False, row_kind_field='__row_kind__')"),
}


def spelled(function):
    bare = [
        parameter.replace(annotation=inspect.Parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
    ]
    return str(inspect.Signature(bare))


def test_each_of_the_vendors_names_is_here_with_its_signature():
    found = {name: attrgetter(name)(OWNERS) for name in VENDOR}
    expected = {
        name: signature.replace(*DEPARTURES.get(name, ("", "")))
        for name, signature in VENDOR.items()
        if signature and name not in UNSUPPORTED
    }
    assert {name: spelled(found[name]) for name in expected} == expected


def test_each_missing_name_says_that_it_is_unsupported():
    for name in UNSUPPORTED:
        with raises(pf.UnsupportedError, name, "not supported"):
            attrgetter(name)(OWNERS)("anything", key=1)
    with raises(pf.UnsupportedError, "llm"):
        pf.range(1).llm.predict("id")
    with pytest.raises(AttributeError):
        pf.read_kafak  # noqa: B018


def test_the_manual_lists_the_missing_names():
    page = (HERE.parents[1] / "docs" / "compatibility.md").read_text()
    table = page.partition("## Not supported")[2].partition("\n## ")[0]
    rows = [line for line in table.splitlines() if line.startswith("| ")][1:]
    assert rows == [
        f"| {gap.topic} | `{'`, `'.join(gap.names.split())}` | {gap.remedy} |" for gap in GAPS
    ]
