"""Work that only fills a cache does not keep a process alive."""

import socket
import subprocess
import sys
from concurrent.futures import Future

from issuelens.adapters.history import local
from issuelens.adapters.store.database import Database

SLOW_WIKI = """
from issuelens.adapters.wiki import GitWiki

async def token(*_):
    return None

async def main():
    reading = asyncio.create_task(GitWiki(sys.argv[2], token, folder).snapshot("acme/widgets"))
    await asyncio.to_thread(sys.stdin.readline)
    assert not reading.done()
"""
SLOW_INDEX = """
from issuelens.adapters.history import LocalHistory, local
from issuelens.adapters.in_memory.tracker import InMemoryTracker
from issuelens.adapters.store.database import Database

began = threading.Event()
local.save = lambda *_: (began.set(), threading.Event().wait())

async def main():
    repo, history = InMemoryTracker().add_repository("acme/widgets"), LocalHistory(Database(), folder)
    await history.remember(repo.info, [issue := repo.open_issue("Crash")])
    await history.advise(repo.info, issue)
    assert began.wait(30)
"""


def started(program, folder, *arguments):
    head = "import asyncio, pathlib, sys, threading\nfolder = pathlib.Path(sys.argv[1])\n"
    command = [sys.executable, "-c", f"{head}{program}\nasyncio.run(main())", str(folder), *arguments]
    return subprocess.Popen(command, stdin=subprocess.PIPE)


def exit_code(process):
    try:
        process.communicate(b"\n", timeout=25)
    finally:
        process.kill()
    return process.returncode


def test_a_wiki_that_never_answers(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        process = started(SLOW_WIKI, tmp_path, f"http://127.0.0.1:{silent.getsockname()[1]}")
        with silent.accept()[0]:
            assert exit_code(process) == 0


def test_an_index_that_is_never_finished(tmp_path):
    assert exit_code(started(SLOW_INDEX, tmp_path)) == 0


async def test_a_short_command_leaves_the_next_one_its_index(tmp_path, repo, monkeypatch):
    monkeypatch.setattr(local, "_QUICK", 20)
    issues = [repo.open_issue(f"Crash {each}", labels=("bug",)) for each in range(30)]
    database, read = Database(), []
    await local.LocalHistory(database).remember(repo.info, issues)
    caught_up = local._caught_up
    monkeypatch.setattr(local, "_caught_up", lambda *arguments: read.append(1) or caught_up(*arguments))

    with monkeypatch.context() as exiting:
        exiting.setattr(local.BackgroundThreads, "submit", lambda *_, **__: Future())
        first = await local.LocalHistory(database, tmp_path / "index").advise(repo.info, issues[-1])
        read.clear()
        second = await local.LocalHistory(database, tmp_path / "index").advise(repo.info, issues[-1])
    assert (second, second.searched, read) == (first, 30, [])

    await local.LocalHistory(database, tmp_path / "index").learn(repo.info)
    assert [each.suffix for each in (tmp_path / "index").iterdir()] == [".index"]
