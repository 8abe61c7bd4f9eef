"""Puts finished work into words. What is said to have been written comes from receipts alone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import msgspec

from issuelens.application.exchange import Applied
from issuelens.application.ports import Options
from issuelens.domain.chat.conversation import Result
from issuelens.domain.criticals.report import CriticalsReport, criticals_prose
from issuelens.domain.effects import Effect
from issuelens.domain.effects.base import Receipt
from issuelens.domain.errors import IssueLensError
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.model.attachments import Attachment, EarlierAnswer
from issuelens.domain.proposals import Proposal
from issuelens.domain.text.sanitiser import fenced, sanitise
from issuelens.domain.triage.report import TriageReport

MAX_REPLY_BYTES = 1_000_000
"""Measured as a JSON string. The reply travels in one line of a stream, and clients accept 1 MiB a line."""
_IMAGE = re.compile(r"!\[|<img", re.IGNORECASE)
_JSON_FENCE = re.compile(r"\A```(?:json)?\n(.*)\n```\Z", re.DOTALL)


@dataclass(frozen=True)
class StepResult:
    """What came of one step."""

    job: str
    runs: Sequence[Applied] = ()
    remark: str = ""
    error: IssueLensError | None = None
    reshaped: bool = False
    """A later step gives its answer in another form."""
    preview: bool = False
    """Its runs were not applied, and have no receipts."""

    def as_result(self) -> Result:
        proposals = [run.proposal for run in self.runs]
        subjects = {each.subject for each in proposals}
        report = proposals[0].report if len(proposals) == 1 else {}
        subject = subjects.pop() if len(subjects) == 1 else ""
        sources = tuple(sorted({source for each in proposals for source in each.sources}))
        scan = proposals[0].report_as(CriticalsReport) if report else None
        listed = tuple(f"{subject}#{each.issue_number}" for each in scan.critical_issues_summary) if scan else ()
        previews = tuple(each.run_id for each in proposals if self.preview and not each.is_empty)
        return Result(self.job, subject, EarlierAnswer(_as_markdown([self]), sources, report), listed, previews)


def reply_text(steps: Sequence[StepResult], options: Options, *, json_only: bool = False) -> str:
    """If the reply is too long, its longest answers are replaced by where to find them. Writes are always listed."""
    render = _as_json if json_only else partial(_as_markdown, has_inbox=not options.without_inbox)
    text = render(steps)
    for longest in sorted((run for step in steps for run in step.runs), key=lambda run: -len(run.proposal.answer)):
        if len(msgspec.json.encode(text)) <= MAX_REPLY_BYTES:
            break
        pointer = f"This answer is too long to send; `issuelens runs {longest.proposal.run_id} --json` has it."
        short = Applied(msgspec.structs.replace(longest.proposal, answer=pointer, report={}), longest.receipts)
        steps = [replace(step, runs=[short if run is longest else run for run in step.runs]) for step in steps]
        text = render(steps)
    return text


def text_before_answer(steps: Sequence[StepResult], job: str, subject: str, options: Options) -> str:
    """How the reply will begin, if one more run follows these steps."""
    mark, nothing = "\0", Grant(Requester("user"), ())  # no redacted text holds that character
    coming = Proposal(run_id="", role=job, repository="", subject=subject, grant=nothing, answer=mark)
    return reply_text([*steps, StepResult(job, [Applied(coming)])], options).partition(mark)[0]


def failure_text(error: IssueLensError) -> str:
    return _without_images(str(error))


def without_steps(text: str, *, json_only: bool) -> str:
    """A refusal, a question or a direct reply."""
    return _json(_parsed(text, {"result": None, "notes": [text]})) if json_only else text


def unread(attachments: Sequence[Attachment], why: str) -> str:
    return f"Not read, since {why}: {', '.join(each.name for each in attachments)}." if attachments else ""


def _as_markdown(steps: Sequence[StepResult], has_inbox: bool = False) -> str:
    """A criticals report goes last, since programs look for its JSON at the end of the reply."""
    headed = sum(len(step.runs) for step in steps if not step.reshaped) > 1
    parts = []
    for step in sorted(steps, key=lambda step: step.job == "criticals"):
        for run in step.runs:
            answer = "" if step.reshaped else _answer(run.proposal)
            told = _previewed(run.proposal) if step.preview else _writes_and_notes(run, has_inbox)
            writes = _without_images("\n\n".join([*told, _notes(run.proposal)]).strip(), run.proposal.repository)
            if (headed and answer) or (writes and (headed or step.reshaped)):
                parts.append(f"## {step.job.capitalize()} {run.proposal.subject}")
            parts += [writes, answer] if step.job == "criticals" else [answer, writes]
        failure = f"**The {step.job} step failed.** {step.error}" if step.error else ""
        parts += map(_without_images, (step.remark, failure))
    return "\n\n".join(part.strip() for part in parts if part.strip()) or "There was nothing to do."


def _as_json(steps: Sequence[StepResult]) -> str:
    """The last step's result. If there are writes or errors to report too, it is nested under `result`."""
    findings = [step for step in steps if step.runs and step.job != "notify"]
    values = [_value(step.job, run) for step in findings[-1:] for run in step.runs]
    result: Any = values[0] if len(values) == 1 else values
    runs = [run for step in steps for run in step.runs]
    notes = [*(note for run in runs for note in run.proposal.notes), *(step.remark for step in steps if step.remark)]
    more = {
        "writes": [
            {"target": effect.target, "effect": effect.summary, **msgspec.to_builtins(receipt)}
            for run in runs
            for effect, receipt in zip(run.proposal.effects, run.receipts, strict=False)
        ],
        "refusals": [str(refusal) for run in runs for refusal in run.proposal.refusals],
        "notes": notes,
        "errors": [str(step.error) for step in steps if step.error],
    }
    shown = [effect for step in steps if step.preview for run in step.runs for effect in run.proposal.effects]
    if shown:
        more["preview"] = [{"target": each.target, "effect": each.summary, "text": each.preview} for each in shown]
    has_room = isinstance(result, dict) and "notes" not in result
    was_refused = more["refusals"] and any(run.proposal.grant.kinds for run in runs)
    if more["writes"] or shown or more["errors"] or was_refused or (notes and not has_room):
        result = {"result": result, **more}
    elif notes:
        result = {**result, "notes": notes}
    return _json(result)


def _value(job: str, run: Applied) -> Any:
    proposal = run.proposal
    if job == "duplicates" and (triage := proposal.report_as(TriageReport)):
        return msgspec.to_builtins(triage.duplicates)
    if job == "criticals" and proposal.report:
        return proposal.report
    return _parsed(proposal.answer, {"subject": proposal.subject, "answer": proposal.answer, "report": proposal.report})


def _parsed(text: str, otherwise: dict[str, Any]) -> Any:
    try:
        return msgspec.json.decode(_JSON_FENCE.sub(r"\1", text.strip()))
    except (msgspec.DecodeError, RecursionError):
        return otherwise


def _answer(proposal: Proposal) -> str:
    if (scan := proposal.report_as(CriticalsReport)) is None:
        return _without_images(proposal.answer, proposal.repository)
    return f"{_without_images(criticals_prose(scan), proposal.repository)}\n\n{_json(scan)}"


def _without_images(text: str, repository: str = "") -> str:
    """Chat clients fetch images by themselves, so an image's URL could leak whatever the model has read."""
    return sanitise(text, repository) if _IMAGE.search(text) else text


def _json(value: Any) -> str:
    """An escape keeps a chat client from seeing an image in it, while a program reads the same value."""
    return msgspec.json.encode(value).decode().replace("<", r"\u003c").replace("![", r"!\u005b")


def _writes_and_notes(run: Applied, has_inbox: bool) -> Iterator[str]:
    proposal = run.proposal
    lines = [_line(*each, proposal.subject) for each in zip(proposal.effects, run.receipts, strict=True)]
    lines += [f"- Refused: {refusal}" for refusal in proposal.refusals]
    if lines or proposal.grant.kinds:
        yield "### Confirmed Actions\n\n" + ("\n".join(lines) or "Nothing was written.")
    yield from (fenced(receipt.result["text"]) for receipt in run.receipts if receipt.result.get("text"))
    for effect, receipt in zip(proposal.effects, run.receipts, strict=True):
        if effect.for_review is True and effect.preview and receipt.cause == "held":
            yield f"This waits for your approval:\n\n{fenced(effect.preview)}"
    yield from _guessed(proposal)
    if has_inbox and any(receipt.cause == "held" for receipt in run.receipts):
        yield f"The run to approve is `{proposal.run_id}`."


def _previewed(proposal: Proposal) -> Iterator[str]:
    lines = [f"- Would write: {effect.summary}" for effect in proposal.effects]
    lines += [f"- Refused: {refusal}" for refusal in proposal.refusals]
    yield "### Preview\n\n" + ("\n".join(lines) or "There is nothing to write.")
    if proposal.effects:
        if proposal.role != "plan":  # a plan's answer already shows its comments
            yield from (fenced(effect.preview) for effect in proposal.effects if effect.kind == "comment")
        yield f'Nothing was written. Say "apply that" to write this (run `{proposal.run_id}`).'
    yield from _guessed(proposal)


def _guessed(proposal: Proposal) -> Iterator[str]:
    if guesses := ", ".join(each.summary for each in proposal.guesses):
        yield f"Only suggested: {guesses}. To write that too, say `@issuelens apply`."


def _notes(proposal: Proposal) -> str:
    return "\n".join(f"> {note}" for note in proposal.notes)


def _line(effect: Effect, receipt: Receipt, subject: str) -> str:
    is_one_of_many = "#" in effect.target and "#" not in subject
    what = f"{effect.summary} on {effect.target}" if is_one_of_many else effect.summary
    if receipt.outcome == "completed":
        link = receipt.result.get("url") or receipt.result.get("sha")
        return f"- {'Done' if receipt.changed else 'Already so'}: {what}" + (f" ({link})" if link else "")
    lead = "Not known if done" if receipt.outcome == "unknown" else "Held" if receipt.cause == "held" else "Not done"
    return f"- {lead}: {what}: {receipt.message}"
