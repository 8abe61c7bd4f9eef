import inspect
import os
import re
import subprocess
import sys
from ast import PyCF_ALLOW_TOP_LEVEL_AWAIT
from unittest.mock import patch

from markdown_it import MarkdownIt

from issuelens import api
from tests.rigs.github import cli_environment
from tests.rigs.programs import ROOT

REFERENCE = (ROOT / "docs/embedding.md").read_text(encoding="utf-8")


def test_the_example_runs_without_the_server_or_the_container():
    script = (
        "import runpy, sys; runpy.run_path('examples/embed.py');"
        "print([m for m in sys.modules if m.startswith(('litestar', 'dependency_injector', 'issuelens.entry'))])"
    )
    output = subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True)

    assert output.splitlines() == [
        "label bug: completed",
        "comment: completed",
        "label made-up: the repository has no such label",
        "[]",
    ]


async def test_the_references_examples_print_what_it_shows(github, repo, tmp_path, capsys):
    repo.open_issue("Crash on start")
    blocks = [token for token in MarkdownIt().parse(REFERENCE) if token.type == "fence"]
    session = {}

    with patch.dict(os.environ, cli_environment(github, tmp_path), clear=True):
        for block in blocks:
            if block.info == "text":
                assert capsys.readouterr().out == block.content
            elif waiting := eval(compile(block.content, "example", "exec", PyCF_ALLOW_TOP_LEVEL_AWAIT), session):
                await waiting

    assert session["found"].total == 1


def test_the_reference_has_every_exported_name_and_each_functions_parameters():
    sections = dict(re.findall(r"(?ms)^### `(\w+)`\n(.*?)(?=^#|\Z)", REFERENCE))
    assert sorted(sections) == sorted(api.__all__)

    for name, section in sections.items():
        if inspect.isfunction(function := getattr(api, name)):
            [call] = re.findall(rf"`({name}\(.*?\))`", section)
            documented = {}
            exec(f"def {call}: pass", vars(api).copy(), documented)
            assert parameters_of(documented[name]) == parameters_of(function)


def parameters_of(function):
    return [(each.name, each.kind, each.default) for each in inspect.signature(function).parameters.values()]
