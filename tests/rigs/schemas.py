"""Writes schemas/ from the msgspec types: `make generated`."""

import json

import msgspec

from issuelens.domain.policy import Config
from issuelens.domain.proposals import Proposal
from issuelens.domain.sandbox.operator import Operator
from issuelens.domain.triage.report import DuplicatesReport
from tests.rigs.programs import ROOT

SHAPES = {"issuelens": Config, "operator": Operator, "proposal": Proposal, "duplicates": DuplicatesReport}


def path_of(name):
    return ROOT / "schemas" / f"{name}.schema.json"


def schema_of(name):
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(SHAPES[name])}
    # Editors read patterns as JavaScript does, which has no \Z.
    return json.dumps(schema, indent=2).replace(r"\\Z", "$") + "\n"


if __name__ == "__main__":
    for name in SHAPES:
        path_of(name).write_text(schema_of(name))
