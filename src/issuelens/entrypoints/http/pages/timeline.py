"""A run's events, in words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import msgspec

from issuelens.domain import runs
from issuelens.domain.inbox.docket import Docket
from issuelens.domain.text.wording import counted

_MAX_DETAIL = 4000


@dataclass(frozen=True)
class TimelineRow:
    offset: str
    """Since the run began."""
    text: str
    tone: str = ""
    detail: str = ""


def thinking_time(events: Sequence[runs.Event]) -> str:
    """The time from the start to the proposal. What follows is left out, since it may wait for a maintainer."""
    return _between(events[0], next((each for each in events if isinstance(each, runs.Proposed)), events[-1]))


def timeline(events: Sequence[runs.Event], docket: Docket | None) -> list[TimelineRow]:
    names = {effect_id: effect.summary for effect_id, effect in docket.versions.items()} if docket else {}
    steps, said = [], set()
    for event in events:
        text, tone, detail = _told(event, names)
        # Each apply gives a new receipt for what still waits.
        if text and not (isinstance(event, runs.Receipted) and text in said):
            said.add(text)
            steps.append(TimelineRow(_between(events[0], event), text, tone, detail[:_MAX_DETAIL]))
    return steps


def _told(event: runs.Event, names: Mapping[str, str]) -> tuple[str, str, str]:
    match event:
        case runs.Started(role=role):
            return f"Started {role}", "", ""
        case runs.Progressed(message=text) | runs.Note(text=text):
            return text, "", ""
        case runs.Gathered(parts=parts):
            return f"Gathered {sum(parts.values()):,} bytes of evidence", "", ""
        case runs.ModelCalled(usage=usage):
            counts = (("in", usage.input_tokens), ("out", usage.output_tokens), ("cached", usage.cache_read_tokens))
            tokens = ", ".join(f"{count:,} {name}" for name, count in counts if count is not None)
            return f"Asked {usage.model}" + (f" (tokens: {tokens})" if tokens else ""), "accent", ""
        case runs.ToolStarted(tool=tool, arguments=arguments):
            return f"The model called {tool}", "", _json(arguments)
        case runs.ToolFinished(tool=tool, error_type=error, detail=detail) if error:
            return f"{tool} failed", "bad", detail
        case runs.Executed(hand=hand, input=given, output=output):
            return f"Used {hand}", "", f"{_json(given)}\n{output}"
        case runs.Declined(refusal=refusal):
            return f"Refused {refusal}", "warn", ""
        case runs.Proposed(proposal=proposal):
            return f"Proposed {counted(len(proposal.effects), 'write')}" if proposal.effects else "Answered", "", ""
        case runs.Reviewed(review=review) if not review.withdrawn:
            verdicts = (("Approved", review.approved), ("Rejected", review.rejected))
            told = (f"{verb}: {', '.join(names.get(each, each) for each in ids)}." for verb, ids in verdicts if ids)
            return " ".join(told), "accent", ""
        case runs.Receipted(receipt=receipt) if receipt.cause != "rejected":
            name = names.get(receipt.effect_id, receipt.effect_id)
            if receipt.outcome == "completed":
                return f"{'Wrote' if receipt.changed else 'Already so'}: {name}", "good", ""
            if receipt.cause == "held":
                return "Held for review", "warn", ""
            return f"{name}: {receipt.message}", "bad" if receipt.failed else "warn", ""
        case runs.Failed(message=message):
            return message, "bad", ""
        case runs.Settled(status="cancelled"):
            return "Cancelled", "bad", ""
    return "", "", ""


def _json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode()


def _between(first: runs.Event, last: runs.Event) -> str:
    seconds = (last.at - first.at).total_seconds()
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= size:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds:.2f} s"
