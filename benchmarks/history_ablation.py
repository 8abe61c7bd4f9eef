"""What each part of the learner adds: fits it on stretches of a tracker without that part, and scores the sequel."""

from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext
from unittest.mock import patch

import numpy as np

from issuelens.adapters.history import learner, training
from issuelens.adapters.history.corpus import Corpus
from issuelens.adapters.history.text import Channel
from issuelens.adapters.history.tuning import Task

TASKS: tuple[Task, ...] = ("labels", "assignees")
SMALL, SCORED = 400, 200
"""Besides the whole past, so many issues stand for a small tracker; and so many after them are scored."""


def ablate_learner(corpus: Corpus) -> None:
    trials = {name: list(stretches(corpus, *how)) for name, how in (("small", (SMALL, 8)), ("whole", (len(corpus), 2)))}
    for part, change in parts():
        with change:
            figures = [f"{name} {task} {score(each, task)}" for name, each in trials.items() for task in TASKS]
        print(f"{part}: {'; '.join(figures)}", flush=True)


def parts() -> Iterator[tuple[str, AbstractContextManager]]:
    yield "everything", nullcontext()
    for channel in np.flatnonzero(learner.CHANNEL_WEIGHTS):
        weights = learner.CHANNEL_WEIGHTS * (np.arange(len(Channel)) != channel)
        yield f"without {Channel(channel).name}", patch.object(learner, "CHANNEL_WEIGHTS", weights)
    for name in ("_TOPICAL", "_DRIFT", "_SHARED"):
        yield f"without {name}", patch.object(learner, name, 0)
    columns = learner.Learner.columns
    for name in ("others", "votes", "keyword", "peers", "rates", "record", "cues", "filed"):

        def without(*arguments, name=name):
            return {key: each for key, each in columns(*arguments).items() if key != name}

        yield f"without {name}", patch.object(learner.Learner, "columns", without)


def stretches(corpus: Corpus, length: int, count: int) -> Iterator[tuple[Corpus, int]]:
    """Each with the number of its rows that are learned from. The newest fifth is left for the published figures."""
    rows = np.lexsort((corpus.numbers, corpus.times[0]))
    scored = SCORED if length == SMALL else 3 * SCORED
    for cut in np.unique(np.linspace(0.8 * len(rows) - scored, len(rows) / 2, count).astype(int).clip(len(rows) // 2)):
        yield corpus.only(rows[max(cut - length, 0) : cut + scored]).settle(), min(cut, length)


def score(trials: list[tuple[Corpus, int]], task: Task) -> str:
    """On the issues that got a name. Precision and coverage are of confident guesses, and the error is squared."""
    tally: Counter[str] = Counter()
    for corpus, cut in trials:
        decided, past = np.array([bool(getattr(each, task)) for each in corpus.outcomes]), np.arange(len(corpus)) < cut
        if (decided & past).sum() < training.CALIBRATED_FROM or not len(rows := np.flatnonzero(decided & ~past)):
            continue
        fitted = training.fit(corpus, task, decided & past)
        for row, guesses in zip(rows, training.rehearse(fitted, corpus, rows), strict=True):
            truth, chances = set(getattr(corpus.outcomes[row], task)), {each.name: each.probability for each in guesses}
            likely, sure = ({name for name in chances if chances[name] >= bar} for bar in (0.3, 0.8))
            error = sum(((name in truth) - chances.get(name, 0)) ** 2 for name in truth | chances.keys())
            tally.update(issues=1, both=2 * len(truth & likely), either=len(truth) + len(likely), error=error)
            tally.update(covered=int(bool(sure)), sure=len(sure), right=len(sure & truth))
    pairs = (("both", "either"), ("right", "sure"), ("covered", "issues"), ("error", "issues"))
    return "F1 {:.3f}, precision {:.2f}, coverage {:.2f}, error {:.3f}".format(
        *(tally[a] / max(tally[b], 1) for a, b in pairs)
    )
