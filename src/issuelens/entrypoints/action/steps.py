"""`prepare` settles what to do before anything heavy is installed or any credential is fetched; `run` does it."""

import asyncio
import tempfile
import traceback
from collections.abc import Mapping
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import msgspec

from issuelens.adapters.github.coordination import dispatch, is_active
from issuelens.adapters.github.tracker import GitHubTracker
from issuelens.domain.errors import IssueLensError, Refused
from issuelens.domain.refs import same_name
from issuelens.entrypoints.action.console import Console
from issuelens.entrypoints.action.inputs import Inputs, QueueInputs, read_inputs
from issuelens.entrypoints.action.outcome import ActionOutcome, conclude, publish
from issuelens.entrypoints.action.preflight import preflight
from issuelens.entrypoints.action.remote import ask_agent
from issuelens.entrypoints.action.work import ActionRequest
from issuelens.entrypoints.action.workflow import Workflow

Environment = Mapping[str, str]
# A fork's pull request can restore the Actions cache, so it holds this repository's issues alone.
# Only a sync saves, so the database has one mirror and no run. The rest of a state folder never goes in or comes out.
_HISTORY = ("issuelens.db", "index")


def main(step: str, environment: Environment) -> int:
    console = Console(environment)
    try:
        return {"prepare": _prepare, "run": _run, "queue": _queue}[step](environment, console)
    except IssueLensError as error:
        message = str(error)
    except Exception:
        console.say(traceback.format_exc())  # which may quote an issue
        message = "This is a bug in IssueLens; please report it with the lines above."
    console.output({"status": "failed"})
    console.summarise(f"## IssueLens: failed\n\n{message}")
    console.error(message)
    return 1


def _prepare(environment: Environment, console: Console) -> int:
    inputs, workflow = _inputs(environment, console), Workflow.of(environment)
    work = preflight(inputs, workflow)
    if not isinstance(work, ActionRequest):
        console.output({"skip-reason": work})
        conclude(console, "skipped", work)
        return 0
    folder = Path(tempfile.mkdtemp(prefix="issuelens-", dir=environment["RUNNER_TEMP"]))
    (folder / "work.json").write_bytes(msgspec.json.encode(work))
    console.say(f"Accepted: {inputs.request_type} for {work.subject}")
    console.output({"folder": folder, "place": "agent" if inputs.agent_url else "runner"})
    if not (inputs.agent_url or work.memory):
        console.output({"history": _cached_history(environment), "cache-key": cache_key(workflow.repository_id)})
    return 0


def _run(environment: Environment, console: Console) -> int:
    inputs, folder = _inputs(environment, console), Path(environment["ISSUELENS_ACTION_FOLDER"])
    work = msgspec.json.decode((folder / "work.json").read_bytes(), type=ActionRequest)
    if inputs.agent_url:
        return publish(work, ActionOutcome(ask_agent(work.text, inputs, environment, console)), console, folder)
    from issuelens.entrypoints.action.local import work_here

    home = folder / "home"
    move_history(_cached_history(environment), home)
    outcome = asyncio.run(work_here(work, inputs, Workflow.of(environment), environment, home, console))
    if inputs.request_type == "sync":
        move_history(home, _cached_history(environment))
    return publish(work, outcome, console, folder)


def _queue(environment: Environment, console: Console) -> int:
    inputs = read_inputs(environment["ISSUELENS_ACTION_INPUTS"], QueueInputs)
    console.secrets = (inputs.dispatch_token,)
    page = asyncio.run(queue_coordinator(inputs, Workflow.of(environment)))
    conclude(console, "queued", inputs.coordinator_workflow, f"How it ends will show at {page}")
    return 0


def _inputs(environment: Environment, console: Console) -> Inputs:
    inputs = read_inputs(environment["ISSUELENS_ACTION_INPUTS"], Inputs)
    console.output_mode, console.summary_mode, console.secrets = inputs.output_mode, inputs.summary_mode, inputs.secrets
    return inputs


def _cached_history(environment: Environment) -> Path:
    return Path(environment["RUNNER_TEMP"], "issuelens-history")


async def queue_coordinator(inputs: QueueInputs, workflow: Workflow) -> str:
    """Returns the page on which its runs are listed."""
    name, file = inputs.coordinator_repository, inputs.coordinator_workflow
    async with workflow.github(inputs.dispatch_token) as client:
        repository = await GitHubTracker(client).repository(name)
        if not same_name(repository.name, name):
            raise Refused(f"{name} is now {repository.name}; check that it is yours, and use the new name.")
        if not await is_active(client, name, file):
            raise Refused(f"{file} is turned off in {name}; enable it there.")
        await dispatch(client, name, file, inputs.coordinator_ref, inputs.workflow_inputs)
    return f"{workflow.server_url}/{name}/actions/workflows/{file}"


def cache_key(repository_id: int) -> str:
    """Includes the database's version, so that an older action never restores a newer database."""
    migrations = files("issuelens") / "adapters" / "store" / "migrations" / "versions"
    version = max(each.name[:4] for each in migrations.iterdir() if each.name[:4].isdigit())
    return f"issuelens-history-{version}-{repository_id}-"


def move_history(source: Path, target: Path) -> None:
    target.mkdir(mode=0o700, exist_ok=True)
    for name in _HISTORY:
        with suppress(FileNotFoundError):
            (source / name).rename(target / name)
