"""Team memory on a 2,000-page wiki, served by `git http-backend` on loopback, and on a 3,000-file pull request.

The pages are generated: about 4 KB each, of words with a natural spread of frequencies.
"""

import asyncio
import statistics
import tempfile
import time
from collections.abc import Awaitable, Callable
from itertools import count
from pathlib import Path
from typing import Any

from mcp import Client

from benchmarks.generated import Prose
from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.adapters.in_memory.tracker import InMemoryTracker
from issuelens.adapters.wiki import GitWiki
from issuelens.application.roles.team_memory.job import EVIDENCE_BYTES
from issuelens.entrypoints.container import Container, opened
from issuelens.entrypoints.mcp.server import build_server, offered
from issuelens.entrypoints.settings import Settings
from tests.rigs.git_server import GitServer
from tests.rigs.wiki import merged, records, remember, token

NAME = "acme/widgets"
PAGES = 2000
COMMITS = 300


def pages() -> dict[str, str]:
    prose = Prose()
    return {f"Page-{number}.md": prose.paragraphs(10) for number in range(PAGES)}


async def timed(name: str, work: Callable[[], Awaitable[Any]], repeats: int = 7) -> None:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        await work()
        seconds.append(time.perf_counter() - start)
    print(f"{name}: {statistics.median(seconds) * 1000:.0f} ms")


async def measure(folder: Path, server: GitServer) -> None:
    texts = pages()
    server.commit(f"{NAME}.wiki", texts)
    for number in range(COMMITS):
        server.commit(f"{NAME}.wiki", {"Home.md": f"Edit {number}\n"})
    tracker, model, serial = InMemoryTracker(), ScriptedModel(), count()
    repo = tracker.add_repository(NAME)
    container = Container(
        settings=Settings(
            issuelens_embedding_model="off", issuelens_home=str(folder / "home"), issuelens_writes_per_minute=0
        )
    )
    container.override_providers(tracker=tracker, model=model, wiki=GitWiki(server.url, token, folder / "cache"))

    async with opened(container) as lens, Client(build_server(lens, offered(wiki_writer=True))) as client:

        async def call(tool: str, **arguments: Any) -> Any:
            envelope = (await client.call_tool(tool, {"repository": NAME, **arguments})).structured_content
            assert envelope["success"], envelope
            return envelope["result"]

        async def write() -> None:
            page, base = {"Page-7.md": f"Version {next(serial)}\n"}, (await call("get_wiki_snapshot"))["sha"]
            await call(
                "write_wiki_pages", pages=page, expected_wiki_repository=NAME, expected_base=base, message="Edit"
            )

        async def update(files: dict[str, str] | None = None) -> dict[str, Any]:
            result = (await remember(lens, merged(repo, texts["Page-9.md"][:80], files))).result
            assert result["status"] == "updated", result
            return result

        await timed("first fetch", lambda: call("get_wiki_snapshot"), repeats=1)
        server.requests.clear()
        await call("search_wiki", query="edit")
        print(f"requests in a search of an unchanged wiki: {len(server.requests)}")
        await timed("search", lambda: call("search_wiki", query=texts["Page-5.md"][:30]))
        await timed("history of one page", lambda: call("list_wiki_history", path="Page-5.md"))
        await timed("snapshot and one-page write", write)
        model.always = submit(answer="Done.")
        issue = repo.open_issue("A report", texts["Page-11.md"])
        await timed(
            "triage with wiki evidence, instant model", lambda: call("preview_triage", issue_number=issue.number)
        )
        model.always = records("A fact.")
        await timed("update for one pull request, instant model", update)
        result = await update({f"src/module_{number}.py": texts["Page-3.md"] for number in range(3000)})
        assert "Not read" in result["reason"]
        print(f"prompt for a 3,000-file pull request: {len(model.conversations[-1].prompt.encode()) / 1000:.1f} KB")
        print(f"prompt budget: {EVIDENCE_BYTES / 1000:.1f} KB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, GitServer(Path(name) / "server") as git:
        asyncio.run(measure(Path(name), git))
