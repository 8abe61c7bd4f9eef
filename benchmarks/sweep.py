"""The sweep, on a tracker whose duplicates are on record. `python -m benchmarks.sweep ARCHIVE [backtest|speed]`

backtest   the tracker frozen at several dates: how many of the top 50 pairs people later recorded as duplicates
speed      its first issues, all taken as open, through the command line
"""

import asyncio
import gzip
import json
import math
import re
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from benchmarks.history import NAME, REPOSITORY, command, environment_in
from issuelens.adapters.archive import Archive, read_archive
from issuelens.api import Requester, sweep_backlog
from issuelens.domain.tracker.issues import Issue
from issuelens.entrypoints.cli.offline import opened_offline
from issuelens.entrypoints.container import Container
from issuelens.entrypoints.settings import Settings

TOP = 50
DATES = [datetime(year, month, 1, tzinfo=UTC) for year in (2013, 2014, 2015) for month in (1, 7)]
SIZES = (1250, 5000)
Pairs = Sequence[tuple[int, int]]


def frozen(archive: Archive, at: datetime) -> Archive:
    """What was there at the time. Labels and assignees have no dates, so the open issues lose theirs."""
    issues = [
        each
        if each.closed_at and each.closed_at < at
        else replace(each, state="open", state_reason=None, closed_at=None, labels=(), assignees=(), updated_at=at)
        for each in archive.issues
        if each.created_at < at
    ]
    comments = [each for each in archive.comments if each.created_at < at]
    counts, closed = Counter(each.issue_number for each in comments), {it.number for it in issues if it.closed_at}
    issues = [replace(each, comment_count=counts[each.number]) for each in issues]
    return Archive(issues, [each for each in archive.marks if each.number in closed], comments, [])


def by_bm25(issues: Sequence[Issue]) -> Pairs:
    """Each issue with its closest older one. A score is divided by the issue's own, or the longest would all win."""
    texts = [Counter(re.findall(r"\w+", each.text.lower())) for each in issues]
    lengths, postings = np.array([each.total() for each in texts]), defaultdict(list)
    damping = 1.2 * (0.25 + 0.75 * lengths / lengths.mean())
    for row, text in enumerate(texts):
        for word, count in text.items():
            postings[word].append((row, count))
    weighed = {}
    for word, entries in postings.items():
        rows, counts = np.array(entries).T
        rarity = math.log(1 + (len(texts) - len(rows) + 0.5) / (len(rows) + 0.5))
        weighed[word] = rows, rarity * counts * 2.2 / (counts + damping[rows])
    best = []
    for row, text in islice(enumerate(texts), 1, None):
        scores = np.zeros(len(texts))
        for rows, weights in map(weighed.get, text):
            scores[rows] += weights
        older = int(scores[:row].argmax())
        best.append((scores[older] / max(scores[row], 1e-9), issues[row].number, issues[older].number))
    return [(newer, older) for _, newer, older in sorted(best, reverse=True)[:TOP]]


async def swept(then: Archive, home: str) -> tuple[Pairs, Pairs]:
    """The pairs that it proposes, and those that it calls worth a look."""
    container = Container(settings=Settings(issuelens_home=home, issuelens_embedding_model="off"))
    await container.history().load(REPOSITORY, *then)
    async with opened_offline(container, [NAME]) as lens:
        report = (await sweep_backlog(lens, NAME, Requester("cli"))).report
    proposed, alike = ([(it.number, it.original) for it in some] for some in (report.duplicates, report.worth_a_look))
    return proposed, alike


def backtest(path: Path) -> None:
    archive, parents = read_archive(path, NAME), {}

    def group(number: int) -> int:
        while number in parents:
            number = parents[number]
        return number

    for mark in archive.marks:
        if mark.kind == "original" and (one := group(mark.number)) != (other := group(int(mark.subject))):
            parents[one] = other

    def recorded(pairs: Pairs) -> int:
        return sum(group(newer) == group(older) for newer, older in pairs)

    totals = np.zeros(7, int)
    for date in DATES:
        then = frozen(archive, date)
        still_open = [each for each in then.issues if each.state == "open"]
        with tempfile.TemporaryDirectory() as home:
            proposed, alike = asyncio.run(swept(then, home))
        top, there = [*proposed, *alike][:TOP], len(still_open) - len({group(each.number) for each in still_open})
        named = {(each.issue_number, int(it)) for each in then.comments for it in re.findall(r"#(\d{1,9})", each.body)}
        unnamed = recorded([each for each in top if not named & {each, each[::-1]}])
        row = [len(still_open), there, recorded(top), unnamed, recorded(by_bm25(still_open))]
        row += [recorded(proposed), len(proposed)]
        totals += row
        show(f"{date:%B %Y}", row)
    show("All dates", totals.tolist())


def show(name: str, row: Sequence[int]) -> None:
    print(f"{name}: {' | '.join(f'{each:,}' for each in row[:5])} | {row[5]} of {row[6]}", flush=True)


def speed(path: Path) -> None:
    for size in SIZES:
        with tempfile.TemporaryDirectory() as home, gzip.open(path, "rt") as lines:
            reopened = {"state": "open", "closed_at": None, "duplicate_of": []}
            rows = (json.dumps(json.loads(line) | reopened) for line in islice(lines, size))
            (file := Path(home) / "open.jsonl").write_text("\n".join(rows))
            command(f"import of {size:,}", environment_in(home), "import", NAME, file)
            command(f"sweep of {size:,} open issues", environment_in(home), "sweep", NAME, "--offline", "--json")


if __name__ == "__main__":
    for name in sys.argv[2:] or ("backtest", "speed"):
        {"backtest": backtest, "speed": speed}[name](Path(sys.argv[1]))
