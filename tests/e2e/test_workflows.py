"""Every workflow and action in the repository, under actionlint and zizmor."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from issuelens.entrypoints.cli.workflows import Workflows
from tests.rigs.programs import ROOT, missing

_PLACEHOLDER = re.compile(r"OWNER/issuelens/(\.github/actions/[\w-]+)@REF")
_PATH = os.pathsep.join([str(ROOT / ".cache/conda/bin"), str(Path(sys.executable).parent), os.environ["PATH"]])
_WORKFLOWS = [*(ROOT / ".github/workflows").glob("*.y*ml"), *(ROOT / "examples/workflows").glob("*.y*ml")]


def lint(folder, program, *arguments):
    command = [shutil.which(program, path=_PATH) or missing(f"the program `{program}`"), *arguments]
    done = subprocess.run(command, cwd=folder, env={"PATH": _PATH}, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def as_used(folder, action):
    """The examples where a repository would keep them, with `action` in place of the placeholder."""
    shutil.copytree(ROOT / ".github" / "actions", folder / ".github" / "actions")
    (folder / ".git").mkdir()
    (workflows := folder / ".github" / "workflows").mkdir()
    for path in _WORKFLOWS:
        (workflows / f"{path.parents[1].name.strip('.')}-{path.name}").write_text(
            _PLACEHOLDER.sub(action, path.read_text())
        )
    on_a_server = Workflows(None, "https://github.example").text_of("issue-loop.yml")
    (workflows / "enterprise-server.yml").write_text(_PLACEHOLDER.sub(action, on_a_server))
    return folder


def test_actionlint_is_content(tmp_path):
    # With local actions, it checks the examples' inputs against them. It is older than `concurrency.queue`.
    lint(as_used(tmp_path, r"./\1"), "actionlint", "-ignore", 'unexpected key "queue" for "concurrency"')


def test_zizmor_is_content(tmp_path):
    lint(as_used(tmp_path, rf"acme/issuelens/\1@{'1' * 40}"), "zizmor", "--offline", "--strict-collection", ".github")


def test_shellcheck_is_content():
    lint(ROOT, "shellcheck", *map(str, ROOT.glob(".github/actions/*.sh")))


@pytest.mark.parametrize("path", _WORKFLOWS, ids=lambda path: path.name)
def test_a_queue_is_one_that_github_accepts(path):
    workflow = yaml.safe_load(path.read_text())
    groups = [each.get("concurrency") for each in (workflow, *workflow["jobs"].values())]
    queued = [each for each in groups if isinstance(each, dict) and "queue" in each]
    assert all(each["queue"] == "max" and not each.get("cancel-in-progress") for each in queued)


def test_no_workflow_keeps_more_than_the_cache_memory_in_the_cache_that_forks_can_restore():
    jobs = [job for path in _WORKFLOWS for job in yaml.safe_load(path.read_text())["jobs"].values()]
    caches = [step for job in jobs for step in job.get("steps", ()) if "actions/cache" in step.get("uses", "")]
    assert {step["with"]["path"] for step in caches} == {"${{ runner.temp }}/issuelens/cache-memory"}


@pytest.mark.parametrize("name", ["issue-loop.yml", "issue-history.yml", "issue-follow-up.yml"])
@pytest.mark.parametrize("server", ["https://github.com", "https://acme.ghe.com"])
def test_an_example_is_what_init_writes(name, server):
    assert (ROOT / "examples/workflows" / name).read_text() == Workflows(None, server).text_of(name)
