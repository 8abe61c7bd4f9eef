"""A stand-in for GitHub's runner that follows the real action.yml and the real example workflows.

The `run:` steps are run as written, but for installation. Steps that use another action are played here.
"""

import contextlib
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import yaml

from issuelens.entrypoints.action.steps import main
from tests.rigs.github.routes.actions import upload
from tests.rigs.programs import ROOT, inherited, require_npm

ACTIONS = ROOT / ".github" / "actions"
EXAMPLES = ROOT / "examples" / "workflows"
_UPLOAD_V3 = "c6a366c94c3e0affe28c06c8df20a878f24da3cf"


@dataclass
class Job:
    code: int = 0
    log: str = ""
    summary: str = ""
    outputs: dict = field(default_factory=dict)
    seconds: dict = field(default_factory=dict)
    """For each step that ran."""
    processor_seconds: dict = field(default_factory=dict)

    @property
    def commands(self):
        """The lines that the runner would obey."""
        return [line for line in re.split(r"[\r\n]", self.log) if line.lstrip().startswith("::") or "##[" in line]

    @property
    def error(self):
        assert self.code == 1, self.log
        return "\n".join(each.removeprefix("::error::") for each in self.commands)


@dataclass
class Runner:
    github: object
    repo: object
    folder: Path
    in_process: bool = False
    """Calls the entry point in place of starting it: much quicker, for tests of many small cases."""
    install: bool = False
    environment: dict = field(default_factory=dict)
    run_id: int = 100
    server_url: str = "https://github.com"
    """As expressions see it. Any other is an Enterprise Server. The steps themselves always talk to the simulator."""

    def example(self, name, event_name, event, *, also=None):
        """Runs a workflow, by default an example, with a token that has only the permissions that it asks for."""
        [job] = yaml.safe_load((EXAMPLES / name).read_text())["jobs"].values()
        name, (step, *later) = Path(name).name, job["steps"]
        assert self.server_url == "https://github.com" or "self-hosted" in job["runs-on"], "no runner would take it"
        permissions = {name.replace("-", "_"): level for name, level in job["permissions"].items()}
        token = self.github.accounts.issue("actions", "github-actions[bot]", permissions, [self.repo.info.name])
        context = {"github": self._context(event_name, event, name, token), "inputs": event.get("inputs") or {}}
        inputs = {key: _expanded(value, context) for key, value in step["with"].items()} | (also or {})
        action = re.fullmatch(r".+/\.github/actions/(.+)@.+", step["uses"])[1]
        done = self.run(event_name, event, inputs, action=action, workflow=name, token=token)
        context["steps"] = {step.get("id"): {"outputs": done.outputs}}
        for each in later:
            if _value(each["if"].strip("${} "), context):
                self._step(each, context, {}, done)
        return done

    def run(self, event_name, event, inputs, *, action="issuelens", workflow="issue-loop.yml", token=None, **github):
        """Keywords replace values of the `github` context."""
        definition = _definition(action)
        assert inputs.keys() <= definition["inputs"].keys()
        github = self._context(event_name, event, workflow, token or self.github.actions_token) | github
        context = {"github": github, "steps": {}}
        defaults = {name: _expanded(each.get("default", ""), context) for name, each in definition["inputs"].items()}
        context["inputs"] = defaults | {name: str(value) for name, value in inputs.items()}
        self.run_id += 1
        self.temp = Path(tempfile.mkdtemp(dir=self.folder))
        environment, job = self._environment(github, action), Job()
        for step in definition["runs"]["steps"]:
            condition = step.get("if", "'always'").strip("${} \n")
            if (job.code == 0 or "cancelled()" in condition) and _value(condition, context):
                name, started, used = step.get("id") or step["name"], time.perf_counter(), sum(os.times()[2:4])
                context["steps"][step.get("id")] = {"outputs": self._step(step, context, environment, job)}
                job.seconds[name] = time.perf_counter() - started
                job.processor_seconds[name] = sum(os.times()[2:4]) - used
        outputs = {name: _expanded(each["value"], context) for name, each in definition.get("outputs", {}).items()}
        job.outputs = {name: value for name, value in outputs.items() if value}
        job.summary = (self.temp / "summary").read_text()
        return job

    def event(self, name, action=None, *, by="reporter", **fields):
        """One of GitHub's own sample payloads, moved to this repository. A dict is merged into the sample's."""
        samples = _samples()[name]
        sample = next(
            each for each in samples if each.get("action") == action and "pull_request" not in each.get("issue", {})
        )
        info = self.repo.info
        repository = {"id": info.id, "full_name": info.name, "default_branch": info.default_branch}
        fields |= {"repository": repository, "sender": _account(by)}
        return sample | {
            key: (sample.get(key) or {}) | value if isinstance(value, dict) and key != "inputs" else value
            for key, value in fields.items()
        }

    def opened(self, issue, action="opened"):
        return "issues", self.event("issues", action, by=issue.author.login, issue=_issue(issue))

    def commented(self, comment, action="created"):
        login, issue = comment.author.login, _issue(self.repo.issues[comment.issue_number])
        said = {
            "id": comment.id,
            "body": comment.body,
            "user": _account(login),
            "author_association": comment.association,
        }
        return "issue_comment", self.event("issue_comment", action, by=login, issue=issue, comment=said)

    def dispatched(self, by="ana", **inputs):
        return "workflow_dispatch", self.event(
            "workflow_dispatch", by=by, inputs={k: str(v) for k, v in inputs.items()}
        )

    def pushed(self, before, **fields):
        usual = {"ref": "refs/heads/main", "before": before, "after": self.repo.branches["main"]}
        flags = dict.fromkeys(("forced", "created", "deleted"), False)
        return "push", self.event("push", by="developer", **usual | flags | fields)

    def _context(self, event_name, event, workflow, token):
        name, sha = self.repo.info.name, self.repo.branches["main"]
        return {
            **dict.fromkeys(("actor", "triggering_actor"), event.get("sender", {}).get("login", "ana")),
            **dict.fromkeys(("sha", "workflow_sha"), sha),
            "api_url": self.github.api_url,
            "server_url": self.server_url,
            "repository": name,
            "repository_id": str(self.repo.info.id),
            "ref": "refs/heads/main",
            "ref_name": "main",
            "event_name": event_name,
            "workflow_ref": f"{name}/.github/workflows/{workflow}@refs/heads/main",
            "run_id": str(self.run_id),
            "run_attempt": "1",
            "event": event,
            "token": token,
        }

    def _environment(self, github, action):
        (self.temp / "event.json").write_text(json.dumps(github["event"]))
        (self.temp / "summary").touch()
        # The workspace stands for a stranger's checkout.
        (self.temp / "workspace").mkdir()
        (self.temp / "workspace" / "msgspec.py").write_text("raise SystemExit('the workspace was imported')")
        return {
            **inherited(),
            **{f"GITHUB_{name.upper()}": value for name, value in github.items() if name not in ("event", "token")},
            "GITHUB_SERVER_URL": self.github.server_url,
            "HOME": str(self.temp),
            "RUNNER_TEMP": str(self.temp),
            "GITHUB_ACTION_PATH": str(ACTIONS / action),
            "GITHUB_EVENT_PATH": str(self.temp / "event.json"),
            "GITHUB_OUTPUT": str(self.temp / "output"),
            "GITHUB_STEP_SUMMARY": str(self.temp / "summary"),
            **self.environment,
        }

    def _step(self, step, context, environment, job):
        if uses := step.get("uses"):
            given = {name: _expanded(str(value), context) for name, value in step["with"].items()}
            return self._play(uses, given, context["github"])
        if step["id"].startswith("install") and not self.install:
            if step["id"] == "install":
                (self.temp / "issuelens-venv" / "bin").mkdir(parents=True)
                (self.temp / "issuelens-venv" / "bin" / "python").symlink_to(
                    context["steps"]["python"]["outputs"]["python-path"]
                )
            return {}
        environment = environment | {name: _expanded(value, context) for name, value in step.get("env", {}).items()}
        (output := self.temp / "output").write_text("")
        if self.in_process:
            with contextlib.redirect_stdout(io.StringIO()) as log:
                job.code = main(step["run"].split()[-1], environment)
            job.log += log.getvalue()
        else:
            command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
            done = subprocess.run(command, env=environment, cwd=self.temp / "workspace", check=False, **pipes)
            job.code, job.log = done.returncode, job.log + done.stdout.decode()
        return dict(line.split("=", 1) for line in output.read_text().splitlines())

    def _play(self, uses, given, github):
        if uses.startswith("actions/setup-python@"):
            return {"python-path": _relocated_python(self.temp / "tool-cache")}
        if uses.startswith("actions/upload-artifact@"):
            # Enterprise Server has only v3, and github.com has turned that off.
            assert uses.endswith(_UPLOAD_V3) == (self.server_url != "https://github.com"), "it would fail here"
            workflow, file = Path(github["workflow_ref"].partition("@")[0]).name, Path(given["path"])
            upload(self.github, workflow, github["event_name"], given["name"], file.name, file.read_bytes())
        elif uses.startswith("actions/cache/save@"):
            shutil.copytree(given["path"], self.folder / "cache" / given["key"])
        elif saved := sorted((self.folder / "cache").glob(f"{given['restore-keys']}*")):
            shutil.copytree(saved[-1], given["path"])
        return {}


def _relocated_python(folder):
    """As on a self-hosted runner or in a container, it starts only if it is told where its library is."""
    (python := folder / "bin" / "python").parent.mkdir(parents=True)
    python.write_text(
        f'#!/bin/sh\ncase ":$LD_LIBRARY_PATH:" in *":{folder}/lib:"*) exec "{sys.executable}" "$@" ;; esac\n'
        "echo 'error while loading shared libraries: libpython3.13.so.1.0' >&2; exit 127\n"
    )
    python.chmod(0o755)
    return str(python)


@cache
def _definition(action):
    return yaml.safe_load((ACTIONS / action / "action.yml").read_text())


@cache
def _samples():
    index = require_npm("@octokit/webhooks-examples") / "api.github.com" / "index.json"
    return {each["name"]: each["examples"] for each in json.loads(index.read_bytes())}


def _account(login):
    return {"login": login, "type": "Bot" if login.endswith("[bot]") else "User"}


def _issue(issue):
    said = {"number": issue.number, "title": issue.title, "body": issue.body}
    return said | {"user": _account(issue.author.login), "author_association": issue.association}


def _expanded(text, context):
    return re.sub(r"\$\{\{(.+?)\}\}", lambda match: str(_value(match[1], context)), text)


def _value(expression, context):
    """The little of GitHub's expression language that the actions use."""
    expression = expression.strip()
    if "&&" in expression:
        return all(each.strip() == "!cancelled()" or _value(each, context) for each in expression.split("&&"))
    if expression.startswith("("):
        return _value(expression[1:-1], context)
    if "||" in expression:
        return next(filter(None, (_value(each, context) for each in expression.split("||"))), "")
    if "==" in expression:
        left, right = expression.split("==")
        return _value(left, context) == _value(right, context)
    if inner := re.fullmatch(r"endsWith\((.+), (.+)\)", expression):
        return _value(inner[1], context).endswith(_value(inner[2], context))
    if inner := re.fullmatch(r"toJSON\((.+)\)", expression):
        return json.dumps(_value(inner[1], context), indent=2, ensure_ascii=False)
    if expression.startswith("'"):
        return expression.strip("'")
    assert re.fullmatch(r"[\w.-]+", expression), expression
    value = context
    for name in expression.split("."):
        value = value.get(name, "") if value else ""
    return value
