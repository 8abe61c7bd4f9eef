"""Deliveries as GitHub signs them, about what an in-memory repository holds."""

import hmac
import json
import time
import uuid
from contextlib import closing
from dataclasses import dataclass

from sqlalchemy import func, select

from issuelens.adapters.store.database import Database
from issuelens.adapters.store.queue.tables import jobs
from tests.rigs.github.render import Render, account

SECRET = "a secret that only GitHub and we know"
PATH = "/webhooks/github"
ENVIRONMENT = {"ISSUELENS_WEBHOOK_SECRET": SECRET, "ISSUELENS_REPOSITORIES": "acme/*"}


@dataclass(frozen=True)
class Event:
    name: str
    body: bytes

    @classmethod
    def of(cls, name, payload):
        return cls(name, json.dumps(payload).encode())

    def request(self, secret=SECRET):
        """The keywords of an httpx `post`."""
        headers = {
            "content-type": "application/json",
            "x-github-event": self.name,
            "x-github-delivery": str(uuid.uuid4()),
            "x-hub-signature-256": f"sha256={hmac.digest(secret.encode(), self.body, 'sha256').hex()}",
        }
        return {"url": PATH, "content": self.body, "headers": headers}


def issue_event(repo, issue, action="opened", by=None):
    render = _render(repo)
    sender = account(by or issue.author.login)
    return Event.of(
        "issues", {"action": action, "issue": render.issue(issue), "repository": render.repository(), "sender": sender}
    )


def comment_event(repo, comment, action="created", by=None):
    payload = json.loads(issue_event(repo, repo.issues[comment.issue_number], action, by or comment.author.login).body)
    return Event.of("issue_comment", payload | {"comment": _render(repo).comment(comment)})


def push_event(repo, before, after, branch="main", **fields):
    payload = {"ref": f"refs/heads/{branch}", "before": before, "after": after, "sender": account("ana")}
    return Event.of("push", payload | {"repository": _render(repo).repository()} | fields)


def until_settled(database_url, seconds):
    """Waits until every job is done or parked. Returns how many are in each state, mirrored comments aside."""
    query = select(jobs.c.state, func.count()).where(jobs.c.kind != "comment").group_by(jobs.c.state)
    give_up = time.monotonic() + seconds
    with closing(Database(database_url)) as database:
        while True:
            counts = database.transact(lambda db: dict(db.execute(query).all()))
            if counts.keys() <= {"done", "parked"} or time.monotonic() > give_up:
                return counts
            time.sleep(0.1)


def _render(repo):
    return Render("https://api.github.com", repo)
