"""From a question to an answer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from msgspec import Struct

from issuelens.application.asking import ask
from issuelens.application.concurrency import all_of, map_at_once, together
from issuelens.application.context import Context
from issuelens.application.evidence.images import with_issue_images
from issuelens.application.evidence.wiki import wiki_sections
from issuelens.application.job import Draft, Job
from issuelens.application.roles.answer.evidence import about_issue, about_repository
from issuelens.application.tools import read_tools
from issuelens.domain.model.verdicts import ANY_WORDS
from issuelens.domain.prompts import Section
from issuelens.domain.refs import IssueRef

_EVIDENCE_BYTES = 80_000
_PAGE_BYTES = 48_000
_PAGES_AT_ONCE = 6


class Answer(Struct, frozen=True):
    answer: Annotated[str, ANY_WORDS] = ""
    needs_whole_diff: bool = False


class PageNotes(Struct, frozen=True):
    notes: str


@dataclass(frozen=True)
class AnswerJob(Job):
    role = "answer"
    effort = 4
    repositories: Sequence[str] = ()
    issues: Sequence[IssueRef] = ()
    """Issues and pull requests."""

    @property
    def subject(self) -> str:
        return next(iter([*map(str, self.issues), *self.repositories]), "")

    async def draft(self, context: Context) -> Draft:
        # A token holds several bytes, so a page of this size leaves room for the question and the tools.
        page_bytes = min(_PAGE_BYTES, context.ports.model.context_tokens if context.ports.model else _PAGE_BYTES)
        async with together() as group:
            wiki = group.create_task(self._wiki(context))
            found = await all_of(
                [
                    *(about_issue(context, ref, page_bytes) for ref in self.issues),
                    *(about_repository(context, name) for name in self.repositories),
                ]
            )
        job = await with_issue_images(context, self, *(each.issue for each in found if each.issue))
        sections = [*(section for each in found for section in each.sections), *wiki.result()]
        pages = [page for each in found for page in each.diff]
        shown = [page for each in found for page in each.diff[:1]]
        verdict = await _ask(context, job, [*sections, *shown], may_page=bool(pages))
        if pages and verdict.needs_whole_diff:
            shown = await self._notes_on(context, pages)
            verdict = await _ask(context, job, [*sections, *shown], may_page=False)
        if len(pages) > len(shown):
            context.note(f"The answer rests on {len(shown)} of the diff's {len(pages)} pages.")
        return Draft(answer=verdict.answer)

    async def _wiki(self, context: Context) -> list[Section]:
        if not self.subject:
            return []
        return await wiki_sections(context, await context.open(self.subject.partition("#")[0]), self.guidance)

    async def _notes_on(self, context: Context, pages: Sequence[Section]) -> list[Section]:
        """Has the model take notes on each page separately, so any diff fits. A third of the calls stay in reserve."""
        question = replace(self, attachments=(), earlier=())

        async def read(page: Section) -> Section:
            context.progress(f"Reading part {pages.index(page) + 1} of {len(pages)}.")  # a title may be private
            prompts = ("answer-page", "skills/evidence")
            verdict = await ask(context, question, PageNotes, [page], prompts=prompts, evidence_bytes=_EVIDENCE_BYTES)
            return Section(f"Notes on: {page.title}", verdict.notes, weight=2)

        calls_left = context.max_model_calls - context.run.summary.model_calls
        return await map_at_once(_PAGES_AT_ONCE, read, pages[: calls_left * 2 // 3])


async def _ask(context: Context, job: Job, sections: Sequence[Section], *, may_page: bool) -> Answer:
    async def check(verdict: Answer) -> str | None:
        return None if verdict.answer.strip() or (may_page and verdict.needs_whole_diff) else "The answer is empty."

    readable = Section("Repositories that you can read", ", ".join(context.grant.readable), True)
    return await ask(
        context,
        job,
        Answer,
        [readable, *sections],
        prompts=("answer", "skills/evidence"),
        tools=read_tools(context) if context.grant.readable else (),
        check=check,
        answer_in=lambda fields: fields.get("answer"),
        evidence_bytes=_EVIDENCE_BYTES,
    )
