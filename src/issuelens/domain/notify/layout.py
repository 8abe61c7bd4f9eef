"""What a notification says. A layout arranges it, but can neither add an issue nor drop one."""

import html
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

import msgspec
from msgspec import Struct

from issuelens.domain.criticals.report import CriticalIssue, CriticalsReport
from issuelens.domain.criticals.verdict import PRIORITIES
from issuelens.domain.model.attachments import EarlierAnswer
from issuelens.domain.text.sanitiser import sanitise

_MAX_TITLE_CHARS = 150
_MARKUP = re.compile(r"[\\`*_\[\]|~]|^[#+=-]|(?<=^\d)[.)]")
_PLAIN_URL = re.compile(r"https?://[\w.:/-]+", re.ASCII)
_WORKFLOW_RUN = re.compile(r"https://[\w.-]+/[\w.-]+/[\w.-]+/actions/runs/\d+", re.ASCII)


class Group(Struct, frozen=True):
    heading: str
    issues: tuple[int, ...]


class Layout(Struct, frozen=True):
    title: str = ""
    lead: str = ""
    groups: tuple[Group, ...] = ()
    emphasise: tuple[int, ...] = ()


def findings_in(answer: EarlierAnswer) -> CriticalsReport | None:
    try:
        return msgspec.convert(answer.report, CriticalsReport)
    except msgspec.ValidationError:
        return None


def report_for_layout(findings: CriticalsReport) -> str:
    """An issue a line, so that trimming loses whole ones."""
    lines = (
        f"#{each.issue_number} ({each.labels}) {each.title}: {each.summary}"
        for each in findings.critical_issues_summary
    )
    return "\n".join([findings.title, findings.overall_summary, *lines])


def title_of(layout: Layout, earlier: Iterable[EarlierAnswer], repository: str) -> str:
    titles = [layout.title, *(findings.title for findings in map(findings_in, earlier) if findings)]
    title = next(filter(str.strip, titles), f"IssueLens: {repository or 'a message for you'}")
    return " ".join(title.split())[:_MAX_TITLE_CHARS]


def time_frame_of(earlier: Iterable[EarlierAnswer]) -> str:
    return next((findings.time_frame for findings in map(findings_in, earlier) if findings), "")


def workflow_run_in(words: str) -> str:
    return match[0] if (match := _WORKFLOW_RUN.search(words)) else ""


def compose(
    layout: Layout, message: str, earlier: Iterable[EarlierAnswer], repository: str, hosts: Collection[str] = ()
) -> str:
    """Markdown with no HTML and no images. Whatever came from an issue into a report is only ever text."""
    parts = [as_text(layout.lead), sanitise(message, repository, on_issue=False)]
    for answer in earlier:
        findings = findings_in(answer)
        parts += (
            _report(findings, layout) if findings else [sanitise(answer.text, repository, hosts=hosts, on_issue=False)]
        )
    return "\n\n".join(filter(str.strip, parts))


def _report(findings: CriticalsReport, layout: Layout) -> Iterator[str]:
    left = {each.issue_number: each for each in findings.critical_issues_summary}
    yield f"**{len(left)} critical** of {findings.total_issues} issues: {as_text(findings.time_frame)}"
    yield as_text(findings.overall_summary)
    for group in [*(layout.groups or _by_priority(findings.critical_issues_summary)), Group("Other", tuple(left))]:
        if members := [left.pop(number) for number in group.issues if number in left]:
            yield f"## {as_text(group.heading)}"
            yield "\n".join(_item(each, each.issue_number in layout.emphasise) for each in members)


def _by_priority(findings: Sequence[CriticalIssue]) -> Iterator[Group]:
    for priority in PRIORITIES:
        numbers = (each.issue_number for each in findings if each.priority == priority)
        yield Group(f"{priority} priority", tuple(numbers))


def _item(finding: CriticalIssue, emphasised: bool) -> str:
    name = f"#{finding.issue_number} {as_text(finding.title)}".rstrip()
    name = linked(name, finding.url)
    labels = finding.labels.strip() and f" ({as_text(finding.labels)})"
    return f"- {f'**{name}**' if emphasised else name}{labels}: {as_text(finding.summary)}"


def linked(markdown: str, url: str) -> str:
    return f"[{markdown}]({url})" if _PLAIN_URL.fullmatch(url) else markdown


def as_text(text: str) -> str:
    """One line of Markdown that shows just these characters."""
    return _MARKUP.sub(r"\\\g<0>", html.escape(" ".join(text.split()), quote=False))
