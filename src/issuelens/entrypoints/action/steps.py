"""`prepare` settles what to do before anything heavy is installed or any credential is fetched; `run` does it."""

import asyncio
import tempfile
import traceback
from collections.abc import Mapping
from pathlib import Path

import msgspec

from issuelens.domain.errors import IssueLensError
from issuelens.entrypoints.action.cache import cache_key, move_history
from issuelens.entrypoints.action.console import Console
from issuelens.entrypoints.action.inputs import Inputs, QueueInputs, read_inputs
from issuelens.entrypoints.action.outcome import ActionOutcome, conclude, publish
from issuelens.entrypoints.action.preflight import preflight
from issuelens.entrypoints.action.queue import queue_coordinator
from issuelens.entrypoints.action.remote import ask_agent
from issuelens.entrypoints.action.work import ActionRequest
from issuelens.entrypoints.action.workflow import Workflow

Environment = Mapping[str, str]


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
