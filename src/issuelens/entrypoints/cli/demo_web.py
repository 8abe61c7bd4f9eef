"""`issuelens demo --web`: the review pages, filled with proposals for the sample tracker."""

import sys
import threading
import webbrowser

from issuelens.adapters.in_memory.sample import Sample, sample_tracker
from issuelens.adapters.in_memory.sample.backlog import report_again
from issuelens.application.history import sync_repository
from issuelens.application.history.backtest import run_backtest
from issuelens.application.lens import IssueLens
from issuelens.application.roles.criticals import find_criticals
from issuelens.application.roles.triage import triage_issue
from issuelens.domain.grants import Requester
from issuelens.entrypoints.demo import demo_container
from issuelens.entrypoints.http.server import serve

_ECHOES = {
    "demo-finch": "This happens to me too, on every note that has our logo in it.",
    "demo-marten": "The same here since the update. It worked in the last release.",
    "demo-newt": "I can reproduce it on a clean install, with any transparent picture.",
    "demo-vole": "It also affects us: we cannot send this week's reports.",
}
"""These comments make one issue busy, so that the scan for critical issues finds something."""


async def serve_demo(port: int) -> None:
    sample = sample_tracker()
    container = demo_container(sample, review=True)
    async with container.cleanup():
        await fill_inbox(container.lens(), sample)
        await serve(container, "127.0.0.1", port, _open)


async def fill_inbox(lens: IssueLens, sample: Sample) -> None:
    """`lens` must hold its effects for review. No decision is made up, so the scorecard starts empty."""
    repository, history, requester = sample.repository.info, lens.ports.history, Requester("cli")
    for login, words in _ECHOES.items():
        sample.repository.comment(sample.arrivals[1][0].number, words, by=login)
    await sync_repository(lens.ports, repository)
    backtest, *_ = await run_backtest(history, repository, lambda _: None)
    await history.keep_backtest(repository, backtest)
    await find_criticals(lens, repository.name, requester)
    for issue, _ in reversed(sample.arrivals):
        await triage_issue(lens, issue.ref, requester, apply=True)
    report_again(sample.repository, sample.arrivals[0][0])  # so that a sweep finds a group of three


def _open(url: str) -> None:
    print(f"The sample is invented and in memory; Ctrl-C ends it. IssueLens is serving on {url}", file=sys.stderr)
    if sys.stderr.isatty():  # in a thread, since some browsers do not return until they are closed
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
