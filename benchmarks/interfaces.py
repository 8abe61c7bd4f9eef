"""The ways to hand IssueLens a task. Each returns the seconds that it took, and the answer."""

import json
import re
import sys
import time
from contextlib import ExitStack, closing

import httpx
import msgspec
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from sqlalchemy import select

from benchmarks.features import Task
from benchmarks.project import MAINTAINER, NAME, Project
from issuelens.adapters.store.database import Database
from issuelens.adapters.store.queue.tables import jobs
from issuelens.adapters.store.runs import runs
from issuelens.domain.clock import now
from issuelens.domain.events.trigger import Trigger
from issuelens.domain.tracker.issues import Comment, Issue
from issuelens.domain.tracker.pull_requests import PullRequest
from issuelens.entrypoints.event_stream import read_answer, read_events
from tests.rigs.github import cli_environment, run_cli
from tests.rigs.runner import Runner
from tests.rigs.server import serving
from tests.rigs.webhooks import SECRET, comment_event, issue_event, push_event

_TOKEN = "the-token-of-the-benchmarks-own-service"
_PATIENCE = 300


class Interfaces:
    """The service and the MCP server stay up. The CLI and the action start anew each time, with history synced."""

    def __init__(self, project: Project, stack: ExitStack):
        self.project, self.settings = project, stack.enter_context(project.served())
        self._cli(Task(bool), "sync", NAME)
        self._runner("home").run("schedule", {}, {"request-type": "sync"})
        environment, home = self._environment("home"), project.folder / "home"
        self.server = stack.enter_context(serving(home, environment | {"ISSUELENS_WEBHOOK_SECRET": SECRET}))
        headers = {"authorization": f"Bearer {_TOKEN}"}
        client = httpx.Client(base_url=self.server.url, headers=headers, timeout=_PATIENCE, trust_env=False)
        self.http = stack.enter_context(client)
        self.database = stack.enter_context(closing(Database(f"sqlite:///{home}/issuelens.db")))
        self.portal = stack.enter_context(start_blocking_portal())
        mcp = StdioServerParameters(
            command=sys.executable, args=["-m", "issuelens", "mcp", "--wiki-writer"], env=environment
        )
        session = self.portal.wrap_async_context_manager(Client(mcp))
        self.tools = session.__enter__()
        stack.callback(session.__exit__, None, None, None)  # it would bury a failed check in exception groups

    def cli(self, task):
        address = ("--url", self.server.url) if task.command[0] == "chat" else ()
        return _timed(lambda: self._cli(task, *task.command, *address))

    def invocations(self, task):
        match task.cause:
            case Issue(number=number):
                event = Trigger(event_name="issues", event_action="opened", repository=NAME, issue_number=number)
            case Comment() as comment:
                event = Trigger.for_comment(self.project.repo.issues[comment.issue_number].ref, comment)
            case _:
                event = None

        def invoke():
            body = {"event": msgspec.to_builtins(event)} if event else {"input": task.words}
            with self.http.stream("POST", "/invocations", json=body) as response:
                return read_answer(response).text

        return _timed(invoke)

    def responses(self, task):
        def chat():
            with self.http.stream("POST", "/responses", json={"input": task.words, "stream": True}) as response:
                events = list(read_events(response))
            assert events[-1][0] == "response.completed", events[-1]
            return "".join(event["delta"] for name, event in events if name.endswith("text.delta"))

        return _timed(chat)

    def webhook(self, task):
        repo = self.project.repo
        match task.cause:
            case Issue() as issue:
                event = issue_event(repo, issue)
            case Comment() as comment:
                event = comment_event(repo, comment)
            case PullRequest(merge_commit_sha=sha):
                event = push_event(repo, repo.log[sha].parents[0], sha)

        def deliver():
            job = self.http.post(**event.request()).raise_for_status().json()["job"]
            ended = jobs.c.state.in_(("done", "parked", "deferred"))
            which = jobs.c.subject == str(task.cause.ref) if isinstance(task.cause, PullRequest) else jobs.c.id == job
            return self._await(select(jobs.c.reason).where(which, ended))  # a push leads to a job for each merge

        return _timed(deliver)

    def mcp(self, task):
        name, arguments = task.tool
        call = (self.tools.call_tool, name, {"repository": NAME, **arguments})
        return _timed(lambda: json.dumps(self.portal.call(*call).structured_content))

    def action(self, task):
        """Its own two steps, without installation and the cache's transfer."""
        runner = self._runner(task.home)
        match task.cause:
            case Issue() as issue:
                job = runner.run(*runner.opened(issue), {"request-type": "issue-loop"})
            case Comment() as comment:
                job = runner.run(*runner.commented(comment), {"request-type": "issue-loop"})
            case PullRequest(number=number):
                inputs = {"request-type": "team-memory", "pull-request-number": number}
                job = runner.run(*runner.dispatched(MAINTAINER), inputs)
            case _:
                inputs = {"request-type": "task", "input": task.words} if task.words else {"request-type": "sync"}
                job = runner.run("schedule", {}, inputs)
        assert not job.code, job.log
        return job.seconds["prepare"] + job.seconds["run"], job.summary

    def pages(self, task):
        """Approving a held triage until all is written, or the repository's scan until its report shows."""
        if task.page:
            return _timed(lambda: self.http.get(task.page).raise_for_status().text)
        if task.cause:
            run = json.loads(self._cli(task, *task.command, "--json", ISSUELENS_REVIEW="true"))["run_id"]
            page, which = f"/inbox/{run}", runs.c.id == run
            form, fields = page, {"approve": re.search(r'name="approve" value="(.+?)"', self.http.get(page).text)[1]}
        else:
            page, form, fields = f"/repositories/{NAME}", f"/repositories/{NAME}/scan", {}
            which = (runs.c.role == "find-criticals") & (runs.c.started_at >= now())

        def submit():
            assert self.http.post(form, data=fields, headers={"origin": self.server.url}).is_redirect
            self._await(select(runs.c.id).where(which, runs.c.status.in_(("completed", "partial", "failed"))))
            return self.http.get(page).text

        return _timed(submit)

    def _environment(self, home, **more):
        settings = self.settings | {"ISSUELENS_API_TOKEN": _TOKEN} | more
        return cli_environment(self.project.github, self.project.folder / home, "app", **settings)

    def _cli(self, task, *arguments, **settings):
        done = run_cli(self._environment(task.home, **settings), *arguments)
        assert not done.returncode, done.stdout + done.stderr
        return done.stdout

    def _runner(self, home):
        (folder := self.project.folder / f"runner-{home}").mkdir(exist_ok=True)
        return Runner(self.project.github, self.project.repo, folder, environment=self.settings)

    def _await(self, query):
        give_up = time.monotonic() + _PATIENCE
        while not (row := self.database.transact(lambda db: db.execute(query).first())):
            assert time.monotonic() < give_up, self.server.log
            time.sleep(0.01)
        return row[0]


def _timed(work):
    start = time.perf_counter()
    answer = work()
    return time.perf_counter() - start, answer


INTERFACES = {
    "CLI": Interfaces.cli,
    "/invocations": Interfaces.invocations,
    "/responses": Interfaces.responses,
    "webhook": Interfaces.webhook,
    "MCP": Interfaces.mcp,
    "action": Interfaces.action,
    "pages": Interfaces.pages,
}
