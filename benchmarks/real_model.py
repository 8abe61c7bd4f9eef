"""Whether a real model reaches a valid verdict: `python -m benchmarks.real_model ARCHIVE [--gguf FILE]`.

It runs `issuelens triage` on the archive's newest issues, with GitHub simulated. The model is the one that the
ISSUELENS_MODEL_* variables name, or else a GGUF file under llama.cpp. It checks the protocol, and not the judgement.
"""

import argparse
import asyncio
import json
import os
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

from issuelens.domain.runs import ModelCalled
from issuelens.entrypoints.container import Container, opened
from issuelens.entrypoints.settings import load_settings
from tests.rigs import llama
from tests.rigs.github import Simulator, cli_environment, load_archive, run_cli

NAME = "bench/project"
_PASSED_ON = ("ISSUELENS_MODEL", "ISSUELENS_DEADLINE_SECONDS")


async def usage_of(environment: dict[str, str], run_id: str) -> str:
    async with opened(Container(settings=load_settings(environment=environment))) as lens:
        calls = [each.usage for each in await lens.ports.runs.events(run_id) if isinstance(each, ModelCalled)]
    read, written = (sum(getattr(each, name) or 0 for each in calls) for name in ("input_tokens", "output_tokens"))
    return f"{len(calls)} model calls, {read} tokens read, {written} written"


def triage(environment: dict[str, str], issue) -> bool:
    started = time.perf_counter()
    done = run_cli(environment, "triage", issue.ref, "--json")
    seconds = f"{time.perf_counter() - started:.0f} s"
    if done.returncode:
        print(f"{issue.title[:50]!r}: failed in {seconds}, {done.stderr.strip().splitlines()[-1]}")
        return False
    result = json.loads(done.stdout)
    if failure := next((note for note in result["notes"] if note.startswith("The model failed")), None):
        print(f"{issue.title[:50]!r}: failed in {seconds}, {failure}")
        return False
    effects = ", ".join(each.get("label") or each.get("login") or each["type"] for each in result["effects"])
    usage = asyncio.run(usage_of(environment, result["run_id"]))
    print(f"{issue.title[:50]!r}: valid in {seconds}, {usage}; proposes {effects or 'nothing'}")
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("archive")
    parser.add_argument("--issues", type=int, default=3)
    parser.add_argument("--gguf", type=Path, default=llama.SMALL_MODEL)
    parser.add_argument("--context", type=int, default=8192, help="the GGUF model's context, in tokens")
    parser.add_argument("--threads", type=int, default=1)
    given = parser.parse_args()
    chosen = {name: value for name, value in os.environ.items() if name.startswith(_PASSED_ON)}
    is_local = "ISSUELENS_MODEL_BASE_URL" not in chosen
    if is_local and not (given.gguf.exists() and llama.SERVER.exists()):
        parser.error("there is no model; set ISSUELENS_MODEL_BASE_URL and ISSUELENS_MODEL, or run .ci/run first")
    server = llama.serving(given.gguf, given.context, given.threads) if is_local else nullcontext({})
    with Simulator(validate=False) as github, server as local, tempfile.TemporaryDirectory() as home:
        github.lift_quotas()
        repo = load_archive(github.tracker, NAME, given.archive)
        held_back = [repo.issues[number] for number in sorted(repo.issues)[-given.issues :]]
        for issue in held_back:
            repo.delete(issue.number)
        environment = cli_environment(github, home, "app", **local | chosen)
        run_cli(environment, "sync", NAME).check_returncode()
        valid = sum(triage(environment, repo.open_issue(each.title, each.body)) for each in held_back)
    print(f"valid verdicts: {valid} of {len(held_back)}")


if __name__ == "__main__":
    main()
