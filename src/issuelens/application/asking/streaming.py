"""Reads a verdict while the model is still writing it, and passes on the answer in it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from issuelens.application.job import AnswerListener
from issuelens.domain.text.streaming import safe_beginning

AnswerSoFar = Callable[[Mapping[str, Any]], object]
"""Finds the answer in the fields of an unfinished verdict, which nothing has checked yet."""
_LEAST_GROWTH = 12


class VerdictReader:
    def __init__(self, answer_in: AnswerSoFar, listener: AnswerListener, secrets: Sequence[str]) -> None:
        self._answer_in = answer_in
        self._listener = listener
        self._secrets = secrets
        self._length_read = 0

    def read(self, unfinished_json: str) -> None:
        """Parsing starts over each time, so it waits until the text has grown by 2%."""
        length = len(unfinished_json)
        if 0 <= length - self._length_read < max(_LEAST_GROWTH, length // 50):
            return
        self._length_read = length
        import jiter  # the action's light install has none, and never streams

        try:
            fields = jiter.from_json(unfinished_json.encode(), partial_mode="trailing-strings")
        except ValueError:  # the whole text may still be repairable
            return
        answer = self._answer_in(fields) if isinstance(fields, dict) else None
        if isinstance(answer, str) and (shown := safe_beginning(answer, self._secrets)):
            self._listener(shown)
