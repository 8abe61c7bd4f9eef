"""Each feature as a fresh task: how each interface is asked for it, and how to tell that it was done."""

import json
import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from benchmarks.project import ANSWER, BLOCKER, ISSUES, NAME, PLAN, WAITING_ISSUES, WIKI, Project


@dataclass(frozen=True)
class Task:
    done: Callable[[str], Any]
    """Given what the interface answered."""
    command: tuple = ()
    words: str = ""
    cause: Any = None
    """The issue, comment or merged pull request whose event starts it."""
    tool: tuple[str, dict] | None = None
    page: str = ""
    """One that shows the answer, where no form has to be sent."""
    home: str = "home"
    """Another name gives it an empty folder of its own."""


def triage(project: Project, interface: str) -> Task:
    issue, _ = project.report_again()

    def done(answer):
        if interface == "MCP":  # a preview
            return "label" in answer and "Which version?" in answer
        written = project.repo.issues[issue.number]
        return written.labels and written.assignees and len(project.our_comments(issue)) == 1

    tool = ("preview_triage", {"issue_number": issue.number})
    return Task(done, ("triage", issue.ref, "--apply"), f"Triage {issue.ref}", issue, tool)


def duplicates(project: Project, interface: str) -> Task:
    """At a larger scale, reports share so much made-up padding that an earlier one may rank above the original."""
    issue, original = project.report_again()
    accepted = [original] if project.scale == 1 else list(project.repo.issues.values())
    older = [each.title[:20] for each in accepted if each.number < issue.number]
    tool = ("find_similar_issues", {"issue_number": issue.number})
    words = f"Find duplicates of {issue.ref}"
    return Task(lambda answer: any(each in answer for each in older), ("duplicates", issue.ref), words, tool=tool)


def plan(project: Project, interface: str) -> Task:
    issue, _ = project.report_again()

    def done(_):
        return [PLAN in each for each in project.our_comments(issue)] == [True, False]

    comment = project.command(issue, "plan") if interface not in ("CLI", "/responses") else None
    return Task(done, ("plan", issue.ref, "--apply"), f"Plan {issue.ref}", comment)


def criticals(project: Project, interface: str) -> Task:
    """Only the model can tell the blocker from the other active issues."""
    words = f"Report the critical issues of {NAME}"
    return Task(lambda answer: BLOCKER in answer, ("criticals", NAME), words)


def answer(project: Project, interface: str) -> Task:
    words = f"Explain {project.pull_request(merged=False).ref}"
    return Task(lambda answer: ANSWER in answer, ("chat", words), words)


def team_memory(project: Project, interface: str) -> Task:
    pull = project.pull_request(merged=True)
    sha = pull.merge_commit_sha

    def done(_):
        return sha.encode() in project.git.git(WIKI, "show", "HEAD:Home.md")

    base = {"expected_wiki_repository": NAME, "expected_base": project.git.head(WIKI)}
    tool = ("write_wiki_pages", {"pages": {"Home.md": f"# Home\n\n{sha}\n"}, "message": "Edit", **base})
    return Task(done, ("memory", pull.ref, "--apply"), f"Record in the wiki {pull.ref}", pull, tool)


def fix(project: Project, interface: str) -> Task:
    issue, _ = project.report_again()

    def done(_):
        drafts = [each for each in list(project.repo.pull_requests.values()) if each.draft]
        return any(f"#{each.number}]" in said for each in drafts for said in project.our_comments(issue))

    comment = project.command(issue, "go") if interface not in ("CLI", "/responses") else None
    return Task(done, ("fix", issue.ref, "--apply"), f"@issuelens go {issue.ref}", comment)


def search(project: Project, interface: str) -> Task:
    query = f"is:open {BLOCKER}"
    return Task(lambda answer: BLOCKER in answer, ("search", NAME, query), tool=("search", {"query": query}))


def attention(project: Project, interface: str) -> Task:
    page = f"/repositories/{NAME}/attention"
    return Task(
        lambda answer: re.search(r"#\d+|number", answer), ("attention", NAME), tool=("attention", {}), page=page
    )


def sweep(project: Project, interface: str) -> Task:
    return Task(lambda answer: json.loads(answer)["held"], ("sweep", NAME, "--apply", "--json"))


def follow_up(project: Project, interface: str) -> Task:
    def done(answer):
        return (found := json.loads(answer))["issues"] and found["waiting"] >= WAITING_ISSUES * project.scale

    return Task(done, ("follow-up", NAME, "--json"))


def plain_command(project: Project, interface: str) -> Task:
    issue, _ = project.report_again()
    comment = project.command(issue, "label question")
    return Task(lambda _: "question" in project.repo.issues[issue.number].labels, cause=comment)


def sync(project: Project, interface: str) -> Task:
    return Task(_has_every_issue(project), ("sync", NAME), home=secrets.token_hex(4))


def import_(project: Project, interface: str) -> Task:
    return Task(_has_every_issue(project), ("import", NAME, project.archive), home="imported")


def eval_(project: Project, interface: str) -> Task:
    return Task(
        lambda answer: "Labels written: coverage" in answer, ("eval", NAME, "--offline", "--json"), home="imported"
    )


def _has_every_issue(project):
    return lambda answer: max(map(int, re.findall(r"(\d+) issues", answer.replace(",", "")))) >= ISSUES * project.scale


_SERVED = ("CLI", "/invocations", "/responses", "action")
FEATURES = {
    "triage": (triage, (*_SERVED, "webhook", "MCP", "pages")),
    "duplicates": (duplicates, (*_SERVED, "MCP")),
    "plan": (plan, (*_SERVED, "webhook")),
    "criticals": (criticals, (*_SERVED, "pages")),
    "answer": (answer, _SERVED),
    "team memory": (team_memory, (*_SERVED, "webhook", "MCP")),
    "fix": (fix, (*_SERVED, "webhook")),
    "plain command": (plain_command, ("/invocations", "webhook", "action")),
    "search": (search, ("CLI", "MCP")),
    "attention": (attention, ("CLI", "MCP", "pages")),
    "follow-up": (follow_up, ("CLI",)),
    "sweep": (sweep, ("CLI",)),
    "sync": (sync, ("CLI", "action")),
    "import": (import_, ("CLI",)),
    "eval": (eval_, ("CLI",)),
}
OFFLINE = ("import", "eval")
