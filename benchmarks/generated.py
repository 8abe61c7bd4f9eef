"""Made-up text and trackers, the same each time. They have the size and spread of real ones, and mean nothing."""

import random
import string
from datetime import timedelta
from itertools import accumulate
from pathlib import Path

import msgspec

from issuelens.domain.clock import now

_VOCABULARY = 20_000
_KINDS = ("bug", "bug", "enhancement", "question")
_DAYS = 1500


class Prose:
    """Words whose frequencies fall off as those of a language do."""

    def __init__(self, seed=1):
        self.chance = chance = random.Random(seed)
        letters = string.ascii_lowercase
        self.vocabulary = ["".join(chance.choices(letters, k=chance.randint(3, 9))) for _ in range(_VOCABULARY)]
        self._odds = list(accumulate(1 / rank for rank in range(1, _VOCABULARY + 1)))

    def words(self, count):
        return " ".join(self.chance.choices(self.vocabulary, cum_weights=self._odds, k=count))

    def paragraphs(self, count):
        """About 400 bytes each."""
        return "\n\n".join(self.words(60) for _ in range(count))

    def on_topic(self, topic, count):
        return " ".join(self.chance.choices(self.vocabulary[1000 + 30 * topic :][:30], k=count))

    def report(self, topic):
        """A title and a body. One in three has an error and its frames."""
        body = f"{self.on_topic(topic, 8)} {self.words(int(self.chance.lognormvariate(4.2, 0.8)))}"
        if self.chance.random() < 1 / 3:
            frames = (f'  File "{self.on_topic(topic, 1)}.py", line {n + 10}, in {self.words(1)}' for n in range(5))
            body += "\n".join(["\n\n```", *frames, f"ValueError: {self.words(7)}", "```"])
        return f"{self.on_topic(topic, 3)} {self.words(5)}", body


def write_archive(path: Path, count: int, areas: int = 100) -> Path:
    """Each issue has a kind, an area and mostly that area's owner. One in fifteen repeats an earlier one."""
    prose, start, rows = Prose(), now() - timedelta(days=_DAYS + 2), []
    chance = prose.chance
    for number in range(1, count + 1):
        area, filed = int(areas * chance.random() ** 2), start + timedelta(days=_DAYS * number / count)
        title, body = prose.report(area)
        row = {"title": title, "body": body, "labels": [chance.choice(_KINDS), f"area-{area}"], "duplicate_of": []}
        row["assignees"] = [f"owner{area % 20}"] if chance.random() < 0.6 else []
        if rows and chance.random() < 1 / 15:
            original = chance.choice(rows[-500:])
            again = {"body": f"{original['body'][:300]} {prose.words(40)}", "duplicate_of": [original["number"]]}
            row = original | again
        closed = bool(row["duplicate_of"]) or chance.random() < 0.8
        state = {"state": "closed" if closed else "open", "closed_at": filed + timedelta(days=1) if closed else None}
        people = {"author": f"user{chance.randrange(count // 4)}", "comments": int(chance.expovariate(1 / 4))}
        rows.append(row | state | people | {"number": number, "created_at": filed})
    path.write_bytes(msgspec.json.Encoder().encode_lines(rows))
    return path
