"""Results to stdout, progress to stderr. Other people's text is printed as text, never as markup."""

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from issuelens.domain.effects import Effect
from issuelens.domain.effects.base import Receipt
from issuelens.domain.effects.issue import AddLabel, Assign, SetOption
from issuelens.domain.proposals import Proposal
from issuelens.domain.text.redaction import redact
from issuelens.domain.text.wording import chance
from issuelens.domain.tracker.fields import option_name
from issuelens.domain.triage.report import TriageReport
from issuelens.entrypoints.cli.progress import tell, watching

show_progress = watching(tell)


def say(*parts: str | tuple[str, str], indent: int = 0) -> None:
    """Each part is text, or text and its style. Control characters are dropped, so nothing can drive the terminal."""
    text = Text.assemble(*(redact(part) if isinstance(part, str) else (redact(part[0]), part[1]) for part in parts))
    console = Console(highlight=False)
    if console.is_terminal:
        console.print(Padding(text, (0, 0, 0, indent), expand=False))
    else:
        print("\n".join((" " * indent + line).rstrip() for line in text.plain.split("\n")))


def show_json(value: Any) -> None:
    print(msgspec.json.format(msgspec.json.encode(value), indent=2).decode())


def show_outcome(proposal: Proposal, receipts: Sequence[Receipt] | None, *, as_json: bool = False) -> None:
    """Shows what was written, or a preview if `receipts` is None."""
    if as_json:
        show_json(outcome_json(proposal, receipts))
        return
    show_proposal(proposal, receipts)
    if receipts is None and proposal.effects:
        say(("\nThis is a preview; add --apply to write it.", "dim"))
    elif any(receipt.changed for receipt in receipts or ()) and proposal.role != "undo":
        say((f"\nTo reverse it: issuelens undo {proposal.run_id}", "dim"))
    if any(receipt.cause == "held" for receipt in receipts or ()):
        say((f"\nTo decide: issuelens inbox show {proposal.run_id}", "dim"))


def outcome_json(proposal: Proposal, receipts: Sequence[Receipt] | None) -> dict[str, Any]:
    effects = [{"id": effect.id, **msgspec.to_builtins(effect)} for effect in proposal.effects]
    return {**msgspec.to_builtins(proposal), "effects": effects, "receipts": receipts}


def show_proposal(proposal: Proposal, receipts: Iterable[Receipt] | None) -> None:
    triage = proposal.report_as(TriageReport)
    title = triage.duplicates.target_issue.title if triage else ""
    say((proposal.subject, "bold cyan"), (f" {title}", "bold"))
    say(proposal.answer, indent=2)
    by_effect = {receipt.effect_id: receipt for receipt in receipts or ()}
    for effect in proposal.effects:
        _show_effect(effect, by_effect.get(effect.id))
    for refusal in proposal.refusals:
        say(("- ", "yellow"), f"{refusal.what}  ", (f"refused: {refusal.why}", "yellow"), indent=2)
    if triage and receipts is None:
        _show_suggestions(proposal, triage)
    for note in proposal.notes:
        say((note, "dim"), indent=2)
    if triage and receipts is None:
        _show_closest(triage)


def _show_closest(report: TriageReport) -> None:
    """Includes weak matches, which help a maintainer but are left out of the comment to the reporter."""
    if report.similar:
        say(("\nClosest issues", "bold"))
    for each in report.similar:
        say((each.issue, "cyan"), f" {each.title} ", (f"({each.state})", "dim"), indent=2)
        say(("; ".join(each.reasons), "dim"), indent=4)


def exit_code(receipts: Iterable[Receipt], *proposals: Proposal) -> int:
    """1 if any write failed or any work is incomplete, so that a script notices partial failure too."""
    return int(any(receipt.failed for receipt in receipts) or any(each.incomplete for each in proposals))


def _show_suggestions(proposal: Proposal, report: TriageReport) -> None:
    """History's best guesses that are neither going to be written nor listed as refused."""
    refused = {each.what for each in proposal.refusals}
    labels = {each.label for each in proposal.effects if isinstance(each, AddLabel)}
    owners = {each.login for each in proposal.effects if isinstance(each, Assign)}
    options = {option_name(each.field_name, each.option) for each in proposal.effects if isinstance(each, SetOption)}
    guesses = (("label", report.labels, labels), ("field", report.fields, options), ("assign", report.owners, owners))
    for kind, suggestions, proposed in guesses:
        for each in suggestions:
            is_listed = each.name in proposed or f"{kind} {each.name}" in refused
            if kind in proposal.grant.kinds and each.likely and not is_listed:
                odds = f" ({chance(each.probability)})" * each.calibrated
                why = "; but ".join(filter(None, (each.reason, each.held_back)))
                say((f"? {kind} {each.name}  only suggested{odds}: {why}", "dim"), indent=2)


def _show_effect(effect: Effect, receipt: Receipt | None) -> None:
    if receipt is None:
        mark, style, remark = "+", "green", effect.reason
    elif receipt.outcome == "completed":
        mark, style, remark = "✓", "green", effect.reason if receipt.changed else "already so"
    else:
        mark, style = ("✗", "red") if receipt.failed else ("-", "yellow")
        remark = f"{receipt.outcome.replace('_', ' ')}: {receipt.message}"
    say((f"{mark} ", style), f"{effect.summary}  ", (remark, "dim"), indent=2)
    if effect.preview:
        say("\n".join(f"│ {line}" for line in effect.preview.splitlines()), indent=4)
