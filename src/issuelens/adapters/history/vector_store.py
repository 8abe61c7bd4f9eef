"""One repository's vectors. They take minutes to work out, so they are kept apart from the index, and outlive it."""

import atexit
import math
import threading
import time
from collections.abc import Collection, Iterable
from pathlib import Path

from issuelens.adapters.history.cache import load, save
from issuelens.adapters.history.corpus import Corpus, key_of_text
from issuelens.adapters.history.embedder import Embedder
from issuelens.adapters.history.text import gist_of
from issuelens.domain.text.digests import digest
from issuelens.domain.tracker.issues import Issue

_FORMAT = 2
"""Raise it with any change to what the model reads."""
_SECONDS_AT_EXIT = 0.5
"""Within the second that background work gets: a thread that is still inside the model would crash the exit."""
_stop_at = [math.inf]
atexit.register(lambda: _stop_at.append(time.monotonic() + _SECONDS_AT_EXIT))


class VectorStore:
    """With no `embedder`, it stays empty. Its file lies `beside` another."""

    def __init__(self, embedder: Embedder | None, beside: Path | None) -> None:
        self.model = embedder.name if embedder else ""
        self.vectors: dict[int, bytes] = {}
        self._embedder = embedder
        self._path = beside.with_suffix(f".{digest(self.model)[:8]}.vectors") if beside and embedder else None
        self._unsaved = False
        self._saving = threading.Lock()

    def open(self) -> None:
        if self._path:
            self.vectors |= load(self._path, dict[int, bytes], _FORMAT) or {}

    def missing(self, corpus: Corpus) -> list[int]:
        """The numbers of the issues that could be embedded but are not, in order."""
        if not self._embedder or self._embedder.unavailable:
            return []
        wanted = corpus.numbers > 0
        if corpus.meanings and corpus.meanings.model == self.model and self.vectors:
            wanted &= ~corpus.meanings.known
        outcomes = (corpus.outcomes[row] for row in wanted.nonzero()[0].tolist())
        return sorted(each.number for each in outcomes if each.key not in self.vectors)

    def add(self, issue: Issue) -> None:
        """Only if the model is on this machine already."""
        key = key_of_text(issue)
        if self._embedder and key not in self.vectors and self._embedder.load(download=False):
            self.vectors[key], self._unsaved = self._embedder.embed(gist_of(issue)), True

    def fill(self, issues: Iterable[Issue]) -> None:
        """Downloads the model if need be. If the process ends first, the next one goes on from there."""
        if self._embedder and self._embedder.load(download=True):
            for issue in issues:
                if time.monotonic() > _stop_at[-1]:
                    break
                self.add(issue)
        self._save()

    def keep_only(self, keys: Collection[int], up_to: int) -> None:
        """Drops the vectors of edited and deleted issues. Those numbered above `up_to` may just have arrived."""
        for key in self.vectors.copy().keys() - keys:
            if key >> 32 <= up_to:
                del self.vectors[key]
                self._unsaved = True
        self._save()

    def _save(self) -> None:
        with self._saving:
            if self._path and self._unsaved:
                self._unsaved = False
                save(self._path, self.vectors.copy(), _FORMAT)
