"""How well, and how fast, history works. `python -m benchmarks.history COMMAND FILE`:

cli TRACKER        `import` and `duplicates` through the command line, with their time and memory
accuracy TRACKER   the same, and then `eval`
fit TRACKER        the weights for similar issues, and their recall cross-validated
ablate TRACKER     what each part of the learner of labels and owners adds
kinds NLBSE        the label learner on NLBSE'24
speed TRACKER      queries at the tracker's size and at ten times that
sync TRACKER       the tracker served by the simulator: a first triage, a sync, and a triage after it
"""

import asyncio
import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean, median

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as the wiring does, before NumPy loads

from msgspec.structs import replace

from benchmarks.history_ablation import ablate_learner
from benchmarks.history_weights import fit_weights
from issuelens.adapters.archive import read_archive
from issuelens.adapters.history import LocalHistory
from issuelens.adapters.history.cache import load
from issuelens.adapters.history.corpus import Corpus
from issuelens.adapters.history.embedder import OnnxEmbedder
from issuelens.adapters.history.index import FORMAT, Index
from issuelens.adapters.in_memory.tracker import InMemoryTracker
from issuelens.adapters.store.database import Database
from issuelens.domain.history.mirror import imported_repository
from issuelens.domain.tracker.issues import Issue
from tests.rigs.github import Simulator, cli_environment, load_archive

NAME = "bench/project"
REPOSITORY = imported_repository(NAME)


def command(title: str, environment: dict[str, str], *arguments: object) -> str:
    """Runs `issuelens`, prints what it cost, and returns its output."""
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as output:
        line = [sys.executable, "-m", "issuelens", *map(str, arguments)]
        _, status, usage = os.wait4(subprocess.Popen(line, env=environment, stdout=output).pid, 0)
        if status:
            raise SystemExit(f"{title} failed")
        print(f"{title}: {time.perf_counter() - started:.2f} s")
        print(f"{title}, processor: {usage.ru_utime + usage.ru_stime:.2f} s")
        print(f"{title}, memory: {usage.ru_maxrss // 1024} MiB", flush=True)
        output.seek(0)
        return output.read()


def environment_in(home: str) -> dict[str, str]:
    """Without the extra, unless ISSUELENS_EMBEDDING_MODEL names a model."""
    given = {name: value for name, value in os.environ.items() if name.startswith(("HF_", "ISSUELENS_EMBEDDING_"))}
    return {"ISSUELENS_EMBEDDING_MODEL": "off", **given, "ISSUELENS_HOME": home}


def cli(path: Path, home: str) -> None:
    environment = environment_in(home)
    command("import and index", environment, "import", NAME, path)
    command("duplicates", environment, "duplicates", f"{NAME}#{read_archive(path, NAME)[0][-1].number}", "--offline")


def accuracy(path: Path, home: str, predictions: str = os.devnull) -> None:
    cli(path, home)
    environment = environment_in(home)
    backtest = command("eval", environment, "eval", NAME, "--offline", "--json", "--predictions", predictions)
    for measure in json.loads(backtest)["measures"]:
        baseline = f" ({measure['baseline_name']}: {measure['baseline']})" if measure["baseline"] is not None else ""
        print(f"{measure['name'].replace(':', ',')}: {measure['value']} of {measure['out_of']}{baseline}")


async def fit(path: Path, home: str) -> None:
    """With the extra too, which takes some minutes on a large tracker."""
    corpus = await _corpus(path, home, OnnxEmbedder())
    fit_weights([replace(corpus, meanings=None), corpus])


async def ablate(path: Path, home: str) -> None:
    ablate_learner(await _corpus(path, home, None))


async def _corpus(path: Path, home: str, embedder: OnnxEmbedder | None) -> Corpus:
    with closing(Database()) as database:
        history = LocalHistory(database, Path(home), embedder)
        await history.load(REPOSITORY, *read_archive(path, NAME))
        await history.learn(REPOSITORY)
    [index] = (load(file, Index, FORMAT) for file in Path(home).glob("*.index"))
    return index.corpus


async def kinds(path: Path, _: str) -> None:
    """Trained on the five projects' train splits together; each test issue gets its likeliest label."""
    with gzip.open(path) as lines:
        rows = list(map(json.loads, lines))
    moment = datetime(2024, 1, 1, tzinfo=UTC)  # the data has no times

    def issue(number: int, row: dict, labels: tuple[str, ...] = ()) -> Issue:
        fields = {"title": row["title"], "body": row["body"], "created_at": moment, "updated_at": moment}
        return Issue(repository=NAME, number=number, labels=labels, **fields)

    train = [issue(n, row, tuple(row["labels"])) for n, row in enumerate(rows, 1) if row["split"] == "train"]
    tally: Counter[tuple[str, str, str]] = Counter()
    with closing(Database()) as database:
        history = LocalHistory(database)
        await history.load(REPOSITORY, train, [])
        await history.learn(REPOSITORY)
        for number, row in enumerate(rows, 1):
            if row["split"] == "test":
                guess = (await history.advise(REPOSITORY, issue(number, row))).labels[0].name
                tally[row["project"], row["labels"][0], guess] += 1

    def f1(project: str, label: str) -> float:
        involved = sum(count * pair.count(label) for (where, *pair), count in tally.items() if where == project)
        return 2 * tally[project, label, label] / involved

    print(f"NLBSE'24 mean F1: {mean(f1(project, label) for project, label in {key[:2] for key in tally}):.3f}")


async def speed(path: Path, home: str) -> None:
    issues, marks, comments, _ = read_archive(path, NAME)
    held, asked, step = issues[:-100], issues[-100:], max(issue.number for issue in issues)
    for times, size in ((1, ""), (10, "ten times the size, ")):
        copies = [replace(issue, number=issue.number + copy * step) for copy in range(times) for issue in held]
        said = [replace(each, issue_number=each.issue_number + n * step) for n in range(times) for each in comments]
        with closing(Database(f"sqlite:///{home}/{times}.db")) as database:
            history, started = LocalHistory(database), time.process_time()
            await history.load(REPOSITORY, copies, marks, said)
            await history.learn(REPOSITORY)
            print(f"{size}store and index: {time.process_time() - started:.1f} s")
            for title, is_new in (("query", False), ("new issue, then query", True)):
                costs = []
                for issue in asked:
                    started = time.process_time()
                    if is_new:
                        await history.remember(REPOSITORY, [replace(issue, labels=(), assignees=())])
                    await history.advise(REPOSITORY, issue)
                    costs.append(time.process_time() - started)
                print(f"{size}{title}: {1000 * median(costs):.1f} ms median", flush=True)


def sync(path: Path, home: str) -> None:
    """The newest recorded duplicate is filed afresh, with no outcome."""
    tracker = InMemoryTracker()
    repo = load_archive(tracker, NAME, path)
    duplicate = repo.issues[max(number for number, thread in repo.comments.items() if thread)]
    [record, *_] = repo.comments[duplicate.number].values()
    repo.delete(duplicate.number)
    ref = repo.open_issue(duplicate.title, duplicate.body).ref
    with Simulator(tracker, validate=False) as github:
        environment = cli_environment(github, home)
        for title, arguments in (
            ("first triage", ("triage", ref)),
            ("sync", ("sync", NAME)),
            ("sync again", ("sync", NAME)),
            ("warm duplicates", ("duplicates", ref)),
            ("warm triage", ("triage", ref, "--apply")),
        ):
            github.requests.clear()
            print(command(title, environment, *arguments), file=sys.stderr)
            print(f"{title}, requests: {len(github.requests)}")
    print(f"People had said: {record.body}, labels {duplicate.labels}", file=sys.stderr)


if __name__ == "__main__":
    commands = {each.__name__: each for each in (ablate, accuracy, cli, fit, kinds, speed, sync)}
    if len(sys.argv) < 3 or sys.argv[1] not in commands:
        raise SystemExit(__doc__)
    with tempfile.TemporaryDirectory() as folder:
        if work := commands[sys.argv[1]](Path(sys.argv[2]), folder, *sys.argv[3:]):
            asyncio.run(work)
