"""A model's second opinion on the sweep's candidates: one call each, within a budget."""

import asyncio
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from issuelens.application.asking import ask
from issuelens.application.concurrency import MODEL_CALLS_AT_ONCE, all_of, singly_if_limited
from issuelens.application.context import Context
from issuelens.application.dockets import docket_of
from issuelens.application.evidence.issue import describe
from issuelens.application.job import Job
from issuelens.domain.errors import InvalidResponse, IssueLensError, LimitExceeded
from issuelens.domain.history.mirror import Thread
from issuelens.domain.prompts import Section, trim
from issuelens.domain.sweep.findings import Finding
from issuelens.domain.sweep.report import SweepReport

_EVIDENCE_BYTES = 12_000
_COMMENTS_SHOWN = 12


class Check(Struct, frozen=True):
    agrees: Annotated[bool, Meta(description="Whether the issue can be closed on this ground.")]
    evidence: Annotated[str, Meta(max_length=400, description="One sentence: the fact that decides it.")]


@dataclass
class Checker:
    context: Context
    job: Job
    threads: Mapping[int, Thread]
    policy: Sequence[Section]
    opinions: dict[tuple[object, ...], Finding] = field(default_factory=dict)
    """Each is `checked` if the model agreed."""
    failed: bool = False
    _alone: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def recall(self) -> None:
        """Reuses the last sweep's opinions on unchanged issues, so that each sweep checks new ones."""
        runs = self.context.ports.runs
        for run in await runs.recent(subject=self.job.subject, role=self.job.role, status="completed"):
            report = (await docket_of(runs, run.id)).proposal.report_as(SweepReport)
            if report and report.opinions:
                self.opinions = {_key(each): each for each in report.opinions}
                return

    async def check(self, candidates: Sequence[Finding], budget: int) -> None:
        self.opinions = {key: self.opinions[key] for each in candidates if (key := _key(each)) in self.opinions}
        due = self.unjudged(candidates)[:budget]
        for start in range(0, len(due), MODEL_CALLS_AT_ONCE):
            self.context.progress(f"Checking candidate {start + 1} of {len(due)} with the model.")
            await all_of(map(self._check, due[start : start + MODEL_CALLS_AT_ONCE]))
            if self.failed:
                return

    def agreed(self, findings: Sequence[Finding]) -> list[Finding]:
        """Those that the model upheld, with its evidence added."""
        return [opinion for each in findings if (opinion := self.opinions.get(_key(each))) and opinion.checked]

    def unjudged(self, findings: Sequence[Finding]) -> list[Finding]:
        return [each for each in findings if _key(each) not in self.opinions]

    async def _check(self, finding: Finding) -> None:
        try:
            verdict = await singly_if_limited(partial(self._ask, finding), self._alone)
        except (InvalidResponse, LimitExceeded):
            return  # this one stays unchecked
        except IssueLensError as error:
            self.failed = True
            self.context.note(f"The model failed, so it checked no further. {error}")
            return
        said = " ".join(verdict.evidence.split())
        why = f"{finding.why} The model: {said}" if said else finding.why
        self.opinions[_key(finding)] = replace(finding, why=why, checked=verdict.agrees and bool(said))

    async def _ask(self, finding: Finding) -> Check:
        if self.failed:
            raise LimitExceeded("The model has failed.")  # and so the others that wait their turn stay unchecked
        one_call = copy(self.context)
        one_call.max_model_calls = self.context.run.summary.model_calls + 1
        sections = [Section("The proposal", f"Close #{finding.number} as {finding.ground}.", True)]
        sections += [Section("What code found", finding.why), *(self.policy if finding.original else ())]
        sections += [each for number in (finding.number, finding.original) if number for each in self._shown(number)]
        prompts = ("sweep", "skills/evidence")
        return await ask(one_call, self.job, Check, sections, prompts=prompts, evidence_bytes=_EVIDENCE_BYTES)

    def _shown(self, number: int) -> list[Section]:
        issue, remarks = self.threads[number].issue, self.threads[number].remarks[-_COMMENTS_SHOWN:]
        comments = (
            f"[{it.author.login}, {it.association}, {it.created_at:%Y-%m-%d}]\n{trim(it.text, 1500)}"
            for it in remarks[::-1]
        )
        return [
            Section(f"Issue #{number}", f"{describe(issue, issue.repository)}\n{issue.body}", weight=2),
            Section(f"Comments on #{number}, newest first", "\n\n".join(comments), weight=2),
        ]


def _key(finding: Finding) -> tuple[object, ...]:
    return finding.number, finding.ground, finding.original, finding.updated_at
