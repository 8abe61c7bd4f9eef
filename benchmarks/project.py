"""A project of the usual size, or a multiple of it in every dimension, and the simulators that serve it."""

import re
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from itertools import count
from pathlib import Path
from threading import Lock
from types import SimpleNamespace

import msgspec
from msgspec.structs import replace

from benchmarks.generated import Prose, write_archive
from benchmarks.triage import NAME, POLICY, verdict
from issuelens.adapters.in_memory.model import submit
from issuelens.domain.clock import now
from tests.rigs.coding import MEND, PROJECT, TEST_COMMAND, WRITE_TEST, hand_in
from tests.rigs.copilot_runtime import offline_environment
from tests.rigs.git_server import GitServer
from tests.rigs.github import Simulator, load_archive
from tests.rigs.model_server import ModelServer
from tests.rigs.wiki import records

ISSUES, ACTIVE_ISSUES, AREAS, FILES, WIKI_PAGES, CHANGED_FILES, PARAGRAPHS, COMMENTS = 500, 30, 25, 500, 50, 10, 4, 5
WAITING_ISSUES, WAITING_LABEL = 20, "needs-info"
MAINTAINER, WIKI = "ana", f"{NAME}.wiki"
ANSWER, PLAN, BLOCKER = "It changes how values are computed.", "1. Mend it.", "Nothing starts"
_ROUTES = {
    "Triage": ("triage", ["label", "assign", "comment"]),
    "Find": ("duplicates", []),
    "Plan": ("plan", ["comment"]),
    "Report": ("criticals", []),
    "Explain": ("answer", []),
    "Record": ("memory", ["wiki"]),
}


def scripted(request):
    """A model that gives each role a plausible verdict in one call, and mends the project's bug in two."""
    fields = request.tools["submit"]["properties"]
    if "steps" in fields:
        verb, target = re.search(rf"({'|'.join(_ROUTES)}) [a-z ]*({NAME}(?:#\d+)?)", request.prompt).groups()
        return submit(steps=[{"job": _ROUTES[verb][0], "targets": [target], "writes": _ROUTES[verb][1]}])
    if "matches" in fields:
        nearest = re.findall(r"#\d+", request.prompt.partition("Similar issues")[2])[:1]
        return submit(**verdict(request).arguments, matches=[{"issue": each, "confidence": 60} for each in nearest])
    if "action_plan" in fields:
        return submit(action_plan=PLAN, design_specification="Simply.", readiness="needs-review")
    if "critical" in fields:
        numbers = re.findall(rf"^#(\d+).*{BLOCKER}", request.prompt, re.MULTILINE)
        finding = {"kind": "blocking", "priority": "High", "summary": BLOCKER}
        return submit(critical=[{"number": int(each), **finding} for each in numbers])
    if "agrees" in fields:
        return submit(agrees=True, evidence="Both report the same fault.")
    if "edits" in fields:
        return records("Values are computed anew.")(request)
    if "selection" in fields:
        return hand_in() if request.results else [WRITE_TEST, MEND]
    return submit(answer=ANSWER)


def move_into_last_day(repo, issues, chance):
    """An archive holds only counts of comments, so those are made up to match."""
    for issue in issues:
        opened_at = now() - timedelta(days=chance.uniform(1, 60))
        repo.comments[issue.number].clear()
        repo.events[issue.number].clear()
        for _ in range(issue.comment_count):
            comment = repo.comment(issue.number, "I see the same on my machine.", by=f"user{chance.randrange(5)}")
            at = opened_at + (now() - opened_at) * chance.random()
            repo.comments[issue.number][comment.id] = replace(comment, created_at=at, updated_at=at)
        times = {"created_at": opened_at, "updated_at": now() - timedelta(hours=chance.uniform(0, 23))}
        repo.update(issue.number, state="open", state_reason=None, closed_at=None, assignees=(), **times)


class Project:
    def __init__(self, folder: Path, scale: int):
        self.folder, self.scale, self.prose = folder, scale, Prose(seed=2)
        self.archive = write_archive(folder / "issues.jsonl", ISSUES * scale, AREAS * scale)
        self.github = Simulator(validate=False)
        self.github.lift_quotas()
        self.git = GitServer(folder / "git", token=self.github.accounts.tokens.__contains__)
        self.model = ModelServer(always=scripted, keep=False)
        self.comments_on_a_report = COMMENTS * scale
        self._serial, self._lock = count(), Lock()

        files = PROJECT | POLICY | {self._path(n): self._source() for n in range(FILES * scale)}
        self.repo = load_archive(self.github.tracker, NAME, self.archive, files=files, maintainers=[MAINTAINER])
        self._originals = (each for each in list(self.repo.issues.values()) if each.state == "open" and each.assignees)
        active = list(self.repo.issues.values())[-ACTIVE_ISSUES * scale :]
        move_into_last_day(self.repo, active, self.prose.chance)
        self.blocker = self.repo.update(active[0].number, title=BLOCKER)
        self.git.commit(NAME, files, branch="main")
        pages = {f"Page-{n}.md": self.prose.paragraphs(10) for n in range(WIKI_PAGES * scale)}
        self.git.commit(WIKI, pages | {"Home.md": "# Home\n"})
        # Only the mended file: the Git rig would start a process for each of the others.
        self.github.state["git"] = SimpleNamespace(files=self._mended)

    @contextmanager
    def served(self):
        """Yields the settings that point IssueLens here, but for GitHub's credentials."""
        operator = self.folder / "operator.json"
        operator.write_bytes(msgspec.json.encode({"version": 1, "repositories": {NAME: {"test": TEST_COMMAND}}}))
        ours = {"GITHUB_SERVER_URL": self.git.url, "ISSUELENS_OPERATOR_CONFIG": str(operator)}
        ours |= dict.fromkeys(("ISSUELENS_REPOSITORIES", "ISSUELENS_MEMORY_REPOSITORIES"), NAME)
        with ExitStack() as stack:
            for server in (self.github, self.git, self.model):
                stack.enter_context(server)
            yield offline_environment() | self.model.environment | ours | {"ISSUELENS_WRITES_PER_MINUTE": "0"}

    def delay(self, model: float, github: float):
        self.model.latency, self.github.latency, self.git.latency = model, github, github

    def wait_for_reporters(self):
        """Turns follow-up on. One waiting issue in ten has had its label since it was filed, and so is overdue."""
        [(path, policy), *_] = POLICY.items()
        self.repo.commit(files := {path: f"{policy}follow_up: {{label: {WAITING_LABEL}}}\n"})
        self.git.commit(NAME, files, branch="main")
        unowned = [each for each in self.repo.issues.values() if each.state == "open" and not each.assignees]
        for place, issue in enumerate(unowned[: WAITING_ISSUES * self.scale]):
            if place % 10:
                self.repo.label(issue.number, WAITING_LABEL, by=MAINTAINER)
            else:
                self.repo.update(issue.number, labels=(*issue.labels, WAITING_LABEL), updated_at=issue.updated_at)

    def report_again(self):
        """Files an open issue once more, at length, naming a source file and with comments. Returns both."""
        with self._lock:
            original = next(self._originals)
            body = f"{original.body}\n\nSee {self._path(7)}.\n\n{self.prose.paragraphs(PARAGRAPHS * self.scale)}"
            issue = self.repo.open_issue(original.title, body, author=f"reporter{next(self._serial)}")
            for number in range(self.comments_on_a_report):
                self.repo.comment(issue.number, self.prose.paragraphs(1), by=f"user{number}")
            return self.repo.issues[issue.number], original

    def command(self, issue, name):
        return self.repo.comment(issue.number, f"@issuelens {name}", by=MAINTAINER)

    def pull_request(self, *, merged):
        with self._lock:
            files = {self._path(n): self._source() for n in range(CHANGED_FILES * self.scale)}
            pull = self.repo.open_pull_request(self.prose.words(6), files, body=self.prose.paragraphs(2))
            return self.repo.merge(pull.number) if merged else pull

    def our_comments(self, issue):
        return [each.body for each in list(self.repo.comments[issue.number].values()) if each.author.is_bot]

    def _path(self, number):
        return f"src/{self.prose.vocabulary[number // 20]}/{self.prose.vocabulary[number]}.py"

    def _source(self):
        return "".join(f"{self.prose.words(1)} = compute({self.prose.words(4)!r})\n" for _ in range(40))

    def _mended(self, name, branch):
        return {"stats.py": self.git.git(name, "show", f"{branch}:stats.py")}
