"""The queries and the workbook, against the record types."""

import json
import re
from typing import Literal, get_args, get_origin, get_type_hints

import pytest

from issuelens.domain.telemetry.records import (
    Common,
    RequestRejected,
    RunAgent,
    RunCompleted,
    RunError,
    RunModel,
    RunStarted,
    RunTarget,
)
from tests.rigs.programs import ROOT

RECORDS = (RunStarted, RequestRejected, RunCompleted, RunAgent, RunModel, RunTarget, RunError)
FOLDER = ROOT / "deploy" / "telemetry"
QUERIES = {path.stem: path.read_text() for path in FOLDER.glob("*.kql")}
TYPES = {record.name: get_type_hints(Common) | get_type_hints(record) for record in RECORDS}
CASTS = {int: ("tolong", "toint"), float: ("todouble",)}


def problems(query):
    names = set(re.findall(r'"(issuelens\.[\w.]+)"', query))
    if unknown := names - TYPES.keys():
        return list(unknown)
    fields = {field: kind for name in names for field, kind in TYPES[name].items()}
    uses = re.findall(r"(\w*)\(?customDimensions\.(\w+)", query)
    found = [field for cast, field in uses if field not in fields or cast not in casts_of(fields[field])]
    for field, value in re.findall(r'(\w+)\)? == "(\w+)"', query):
        if get_origin(fields.get(field)) is not Literal or value not in get_args(fields[field]):
            found.append(value)
    return found


def casts_of(kind):
    return next((CASTS[each] for each in (kind, *get_args(kind)) if each in CASTS), ("tostring",))


@pytest.mark.parametrize("name", sorted(QUERIES))
def test_a_query_uses_only_fields_and_values_that_its_records_have(name):
    assert problems(QUERIES[name]) == []


@pytest.mark.parametrize(
    ("right", "wrong"),
    [("run.agent", "run.agents"), (".role", ".model"), ('"failed"', '"broken"'), ("todouble", "tostring")],
)
def test_a_wrong_query_is_noticed(right, wrong):
    assert problems(QUERIES["roles"].replace(right, wrong))


def test_the_workbook_holds_exactly_the_queries_and_they_cover_every_record():
    items = json.loads((FOLDER / "workbook.json").read_text())["items"]
    shown = {i["name"]: f"// {i['content']['title']}\n{i['content']['query']}\n" for i in items if i["type"] == 3}

    assert shown == QUERIES
    assert [name for name in TYPES if f'"{name}"' not in "".join(QUERIES.values())] == []
