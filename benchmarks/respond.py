"""`respond` on the in-memory tracker with an instant model: what the application adds to each kind of request."""

import asyncio
import statistics
import tempfile
import time
from collections.abc import Callable
from itertools import count
from unittest.mock import AsyncMock

from issuelens.adapters.in_memory.model import Call, ScriptedModel, submit
from issuelens.adapters.in_memory.tracker import InMemoryTracker
from issuelens.application.chat.respond import MAX_TEXT_BYTES, Request, Trigger, respond
from issuelens.domain.tracker.issues import Issue
from issuelens.entrypoints.container import Container, opened
from issuelens.entrypoints.settings import Settings
from issuelens.ports.model import Conversation

NAME = "acme/widgets"
REPEATS = 15


async def main() -> None:
    tracker, numbers = InMemoryTracker(), count()
    repo = tracker.add_repository(NAME, labels=["bug"], maintainers=["ana"])
    files = {f"src/m{number}.py": "value = compute(1, 2)\n" * 15 for number in range(2900)}
    pull = repo.open_pull_request("Rewrite", files)

    # The in-memory tracker works the diff out again for each page, which is not what is measured here.
    pages = [await tracker.pull_request_files(pull.ref, page=number) for number in range(1, 31)]
    tracker.pull_request_files = AsyncMock(side_effect=lambda ref, per_page, page: pages[page - 1])

    def reply_to(asked: Conversation) -> Call:
        if asked.role == "orchestrator":
            verb, target = asked.prompt.splitlines()[1].split()
            step = {"job": "triage", "writes": ["label"]} if verb == "Label" else {"job": "answer"}
            return submit(steps=[step | {"targets": [target]}])
        if asked.role == "triage":
            return submit(labels=[{"name": "bug"}], question="Which version?")
        if len(asked.tools) == 1:
            return submit(notes="It computes.")
        return submit(answer="A rewrite.", needs_whole_diff="## Diff of" in asked.prompt)

    def fresh() -> Issue:
        return repo.open_issue(f"Sync {next(numbers)} fails", "SyncError: the server closed the connection")

    def opening(issue: Issue) -> Request:
        return Request(
            event=Trigger(event_name="issues", event_action="opened", repository=NAME, issue_number=issue.number)
        )

    def comment(issue: Issue, by: str) -> Request:
        return Request(event=Trigger.for_comment(issue.ref, repo.comment(issue.number, "@issuelens triage", by=by)))

    line = "2026-01-02 10:00:00 ERROR sync: the server closed the connection\n"
    log = line * (MAX_TEXT_BYTES // len(line) - 1)
    model = ScriptedModel(always=reply_to)
    with tempfile.TemporaryDirectory() as home:
        container = Container(
            settings=Settings(issuelens_embedding_model="off", issuelens_home=home, issuelens_writes_per_minute=0)
        )
        container.override_providers(tracker=tracker, model=model, wiki=None, images=None)
        async with opened(container) as lens:
            await respond(lens, answered := comment(fresh(), "ana"))
            kinds: dict[str, Callable[[], Request]] = {
                "new issue": lambda: opening(fresh()),
                "command": lambda: comment(fresh(), "ana"),
                "repeated command": lambda: answered,
                "rejected command": lambda: comment(fresh(), "outsider"),
                "free text": lambda: Request(f"Label {fresh().ref}"),
                "free text with a 256 KiB log": lambda: Request(f"Label {fresh().ref}\n\n{log}"),
                "question on a 2,900-file pull request": lambda: Request(f"Explain {pull.ref}"),
            }
            for name, make in kinds.items():
                repeats, seconds, model.calls = 3 if "pull request" in name else REPEATS, [], 0
                for _ in range(repeats):
                    request, start = make(), time.perf_counter()
                    await respond(lens, request)
                    seconds.append(time.perf_counter() - start)
                print(f"{name}: {statistics.median(seconds) * 1000:.1f} ms")
                print(f"{name}, model calls: {model.calls / repeats:g} calls")


if __name__ == "__main__":
    asyncio.run(main())
