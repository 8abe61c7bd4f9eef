"""A release's example programs, policy file and operator file, byte for byte, on today's code."""

import subprocess
import sys
from pathlib import Path

import pytest

from issuelens.domain.policy import parse_config
from issuelens.domain.sandbox.operator import parse_operator

EXAMPLES = Path(__file__).with_name("e218b9e") / "examples"


@pytest.mark.parametrize(
    ("program", "printed"),
    [
        ("embed.py", ["label bug: completed", "comment: completed", "label made-up: the repository has no such label"]),
        ("new_role.py", ["Comments after the first apply: 1", "Comments after the second apply: 1"]),
    ],
)
def test_a_program_prints_what_it_did(program, printed):
    assert subprocess.check_output([sys.executable, EXAMPLES / program], text=True).splitlines() == printed


def test_the_policy_file_is_read():
    policy = parse_config((EXAMPLES / "issuelens.yml").read_bytes(), "issuelens.yml")
    assert policy.limits.never_label and policy.instructions


def test_the_operator_file_is_read():
    assert parse_operator((EXAMPLES / "operator.yml").read_bytes(), "operator.yml").sandbox.seconds
