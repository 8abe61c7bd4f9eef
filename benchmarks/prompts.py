"""How far triage's evidence lets a model find duplicates.

`python -m benchmarks.prompts COMMAND OWNER/REPO ARCHIVE FOLDER`, with one of these commands:

capture   writes FOLDER/prompts.jsonl: shuffled prompts for recorded duplicates and as many other issues
score     runs FOLDER/answers.json, a verdict for each issue's number, through the decision and counts the results;
          FOLDER/results.json says which duplicates were found

Each issue is triaged as it was filed, with only what had happened by then. Its outcome stays in the archive, but a
later prompt may show it, so answer each prompt on its own. To measure another version, put its `src` on PYTHONPATH.
"""

import asyncio
import inspect
import json
import os
import random
import re
import sys
from collections import Counter, defaultdict
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from statistics import median

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the wiring does, before NumPy loads

from msgspec.structs import replace

from issuelens.adapters.archive import read_archive
from issuelens.adapters.history import LocalHistory
from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.adapters.in_memory.tracker import InMemoryTracker
from issuelens.adapters.store.database import Database
from issuelens.adapters.store.runs import SqlRunLog
from issuelens.adapters.store.turns import SqlTurns
from issuelens.api import TRIAGE_KINDS, Grant, IssueLens, Ports, Requester, TriageJob

IMPORTED = "import"  # the host of a mirror that is never synced; versions keep this name in different modules
STRETCH = 4000
HISTORY_FIRST = 1500
EACH_KIND = 40
LABELS_SETTLE = timedelta(days=7)


class Tracker:
    """The archive's newest issues, and a seeded sample of those that have enough history before them."""

    def __init__(self, name, path):
        issues, marks, *rest = read_archive(path, name)
        self.name, self.issues, self.comments = name, issues[-STRETCH:], rest[0] if rest else []
        numbers = {issue.number for issue in self.issues}
        self.marks = [mark for mark in marks if mark.number in numbers]
        with_original, self.originals = set(), defaultdict(set)
        for mark in (each for each in self.marks if each.kind == "original"):
            with_original.add(mark.number)
            if (original := int(mark.subject)) in numbers and original < mark.number:
                self.originals[mark.number].add(original)
        late, chance = [issue.number for issue in self.issues[HISTORY_FIRST:]], random.Random(1)
        self.duplicates = chance.sample([each for each in late if each in self.originals], EACH_KIND)
        self.others = chance.sample([each for each in late if each not in with_original], EACH_KIND)

    def same_problem(self, number):
        """Every issue that recorded duplicates connect it with."""
        group, size = {number}, 0
        while len(group) > size:
            size = len(group)
            for duplicate, originals in self.originals.items():
                if group & {duplicate, *originals}:
                    group |= {duplicate, *originals}
        return group - {number}

    async def triaged(self, answers):
        """Yields each sampled issue's number, what the model was asked, and the proposal."""
        tracker, held, moment = InMemoryTracker(), {}, None
        repo = tracker.add_repository(self.name, labels=sorted({name for it in self.issues for name in it.labels}))
        repo.info = replace(repo.info, host=IMPORTED)
        with closing(Database()) as database:
            history, model = LocalHistory(database), ScriptedModel()
            ports = {"runs": SqlRunLog(database), "turns": SqlTurns(database), "history": history, "model": model}
            lens = IssueLens(Ports(tracker=tracker, **ports))
            for issue in (each for each in self.issues if each.number in {*self.duplicates, *self.others}):
                before, moment = moment, issue.created_at
                then = [as_of(each, moment) for each in self.issues if each.number <= issue.number]
                changed = [each for each in then if held.get(each.number) != each]
                for each in changed:
                    if each.number not in held:
                        repo.open_issue(each.title, number=each.number)
                    held[each.number] = repo.issues[each.number] = each
                # An archive does not date labels and assignees, and a duplicate counts once it is closed.
                closed = {each.number for each in changed if each.state == "closed"}
                news = {"marks": [mark for mark in self.marks if mark.number in closed]}
                if "comments" in inspect.signature(history.remember).parameters:
                    said = (each for each in self.comments if each.issue_number in held and each.created_at < moment)
                    news["comments"] = [each for each in said if not before or each.created_at >= before]
                await history.remember(repo.info, changed, **news)
                await history.learn(repo.info)
                model.always = submit(**{"matches": [], **answers.get(str(issue.number), {})})
                grant = Grant.on_issue(Requester("cli"), issue.ref, TRIAGE_KINDS)
                proposal = await lens.propose(TriageJob(issue.ref), grant)
                yield issue.number, model.conversations[-1], proposal


def as_of(issue, moment):
    labels = issue.labels if issue.created_at + LABELS_SETTLE < moment else ()
    then = replace(issue, labels=labels, comment_count=0, thumbs_up=0, updated_at=issue.created_at)
    if issue.closed_at and issue.closed_at < moment:
        return replace(then, updated_at=issue.closed_at)
    return replace(then, state="open", state_reason=None, closed_at=None, assignees=())


async def capture(tracker, folder):
    rows = [{"issue": number, "prompt": asked.prompt} async for number, asked, _ in tracker.triaged({})]
    random.Random(2).shuffle(rows)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "prompts.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


async def score(tracker, folder):
    answers, counts, sizes = json.loads((folder / "answers.json").read_text()), Counter(), []
    results = {}
    async for number, asked, proposal in tracker.triaged(answers):
        report, right = proposal.report["duplicates"], tracker.same_problem(number)
        named = [*report["potentialDuplicates"], *report["possiblyRelated"]]
        same = {each["number"] for each in named if not each["recommendation"].startswith("Related")}
        candidates = asked.prompt.partition("## Similar issues")[2].partition("## Labels")[0]
        sizes.append(len(asked.prompt.encode()))
        if number in tracker.duplicates:
            results[number] = bool(right & same)
            counts["duplicates whose original the prompt names"] += bool(right & set(numbers_in(candidates)))
            counts["duplicates whose original is named in the result"] += bool(right & {it["number"] for it in named})
            counts["duplicates called the same problem as their original"] += bool(right & same)
            counts["duplicates called the same problem as another issue only"] += bool(same and not right & same)
        else:
            counts["other issues called the same problem as some issue"] += bool(same)
    for name, count in sorted(counts.items()):
        print(f"{name}: {count} of {EACH_KIND}")
    (folder / "results.json").write_text(json.dumps(results))
    print(f"evidence: {median(sizes) / 1000:.1f} KB median")


def numbers_in(text):
    return map(int, re.findall(r"(?:^|duplicate of )#(\d+)", text, re.MULTILINE))


if __name__ == "__main__":
    commands = {"capture": capture, "score": score}
    if len(sys.argv) != 5 or sys.argv[1] not in commands:
        raise SystemExit(__doc__)
    asyncio.run(commands[sys.argv[1]](Tracker(sys.argv[2], Path(sys.argv[3])), Path(sys.argv[4])))
