"""An invented tracker with a pattern to learn: each area has its own words, its label and its owner."""

import random
from datetime import UTC, datetime, timedelta

from issuelens.domain.history.mirror import Precedent
from issuelens.domain.tracker.issues import Issue, User

START = datetime(2024, 1, 1, tzinfo=UTC)
AREAS = {
    "area-auth": ("ana", "login password token session cookie logout account credential"),
    "area-sync": ("bo", "upload download conflict merge offline replica folder bandwidth"),
    "area-print": ("cy", "printer margin page toner duplex landscape spooler paper"),
}


def issue(number, title, body="", *, author="reporter", **fields):
    at = fields.pop("created_at", START + timedelta(days=number))
    defaults = {"repository": "acme/widgets", "created_at": at, "updated_at": fields.get("closed_at") or at}
    return Issue(number=number, title=title, body=body, author=User(author), **defaults | fields)


def invented(count, seed=0):
    """Oldest first, one a day, each closed after two. Every tenth repeats the one before."""
    chance, precedents = random.Random(seed), []
    for number in range(1, count + 1):
        if number % 10:
            label, (owner, words) = chance.choice(list(AREAS.items()))
            rare = ["".join(chance.choices("bcdfghklmnprtvz", k=7)) for _ in range(3)]
            title = " ".join([*chance.sample(words.split(), 3), rare[0]])
            body = " ".join([*chance.sample(words.split(), 4), *rare])
        closed = {"state": "closed", "closed_at": START + timedelta(days=number + 2)}
        filed = issue(number, title, body, author=f"user{number % 7}", labels=(label,), assignees=(owner,), **closed)
        precedents.append(Precedent(filed, filed.labels, filed.assignees, () if number % 10 else (number - 1,)))
    return precedents


def fill(repo, count, *, labelled_by=None):
    """With `labelled_by`, events say who set the labels and the assignees."""
    for each in (precedent.issue for precedent in invented(count)):
        fields = {name: getattr(each, name) for name in ("labels", "assignees", "state", "created_at", "closed_at")}
        number = repo.open_issue(each.title, each.body, author=each.author.login, **fields).number
        if labelled_by:
            repo.record(number, "labeled", each.labels[0], by=labelled_by, at=each.created_at)
            repo.record(number, "assigned", each.assignees[0], by=labelled_by, at=each.created_at)


def rows(count):
    """As a file for `issuelens import` holds them."""
    return [
        {name: getattr(each.issue, name) for name in ("number", "title", "body", "state", "labels", "assignees")}
        | {name: getattr(each.issue, name).isoformat() for name in ("created_at", "closed_at")}
        | {"author": each.issue.author.login, "duplicate_of": each.originals}
        for each in invented(count)
    ]
