"""A merged pull request as evidence: verified, read in small pages, and honest about what was left out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from issuelens.application.concurrency import together
from issuelens.application.context import Context
from issuelens.application.reading.paging import numbered_items
from issuelens.domain.errors import Refused
from issuelens.domain.prompts import Section, size, trim
from issuelens.domain.refs import IssueRef
from issuelens.domain.team_memory.requests import MergedPull, objection_to_merge
from issuelens.domain.tracker.issues import Repository
from issuelens.domain.tracker.pull_requests import ChangedFile, PullRequest, PullReview, ReviewComment

_FILES_A_PAGE = 50
_MAX_PAGES = 6
_PATCH_BYTES = 4000
_ALL_PATCHES_BYTES = 20_000
_LIST_BYTES = 6000
_REMARK_BYTES = 800
_NOISE = re.compile(r"(?<![a-z])(?:tests?|spec|lock|vendor|snap|generated|min)(?![a-z])|Tests?\b")


@dataclass(frozen=True)
class MergedChange:
    """What the model is asked about."""

    sha: str
    topic: str
    sections: Sequence[Section] = ()
    unread: str = ""


async def verified(context: Context, source: Repository, claim: MergedPull) -> tuple[PullRequest, str]:
    """The pull request and its merge commit as GitHub reports them, since the request could be wrong."""
    pull = await context.tracker.pull_request(IssueRef(source.name, claim.pull_number))
    if objection := objection_to_merge(claim, pull, source):
        raise Refused(objection)
    sha = pull.merge_commit_sha or ""
    # In this direction the answer holds no files, however far the branch has moved on.
    standing = await context.tracker.compare(source.name, source.default_branch, sha, per_page=1)
    if standing.status not in ("behind", "identical"):
        raise Refused(f"Its merge commit is no longer on {source.default_branch}.")
    return pull, sha


async def read_change(context: Context, pull: PullRequest, sha: str) -> MergedChange:
    """Reads the pull request's files, and not its merge commit, which after a rebase holds only a part."""
    files = await numbered_items(partial(context.tracker.pull_request_files, pull.ref), _FILES_A_PAGE, _MAX_PAGES)
    files.sort(key=lambda each: bool(_NOISE.search(each.path)))
    patches, whole = _patches(files)
    gaps = [f"the diffs of {len(files) - whole} of {len(files)} files, in whole or in part"] * (whole < len(files))
    gaps += [f"any file after the first {len(files)}"] * (len(files) == _MAX_PAGES * _FILES_A_PAGE)
    unread = f"Not read: {'; '.join(gaps)}." if gaps else ""
    listing = "\n".join(f"{each.status} {each.path} +{each.additions} -{each.deletions}" for each in files)
    sections = [
        Section(f"Pull request #{pull.number}", trim(f"{pull.title}\n{pull.body}", _LIST_BYTES), weight=3),
        Section("Changed files", trim(listing, _LIST_BYTES), weight=2),
        Section("Diffs", patches, weight=6),
        Section("Review", await context.optional(f"The review of {pull.ref}", _review(context, pull), ""), weight=2),
    ]
    paths = " ".join(each.path for each in files[:20])
    return MergedChange(
        sha, f"{pull.title}\n{pull.title}\n{pull.body[:1500]}\n{paths}\n{patches[:1000]}", sections, unread
    )


async def _review(context: Context, pull: PullRequest) -> str:
    """The review, which often says why. Anyone can add to it, so remarks made after the merge are left out."""
    async with together() as group:
        reviews = group.create_task(context.tracker.reviews(pull.ref))
        comments = await context.tracker.review_comments(pull.ref)
    said: list[tuple[PullReview | ReviewComment, datetime | None, str]] = [
        *((each, each.submitted_at, each.state) for each in reviews.result()),
        *((each, each.created_at, each.path) for each in comments),
    ]
    remarks = (
        f"[{each.author.login}, {each.association}, {about}] {trim(each.body.strip(), _REMARK_BYTES)}"
        for each, at, about in said
        if each.body.strip() and not each.author.is_bot and at and pull.merged_since(at)
    )
    return trim("\n".join(remarks), _LIST_BYTES)


def _patches(files: Sequence[ChangedFile]) -> tuple[str, int]:
    """As many as fit, and how many of the files they show in full."""
    shown, whole, room = [], 0, _ALL_PATCHES_BYTES
    longest = max(_PATCH_BYTES, _ALL_PATCHES_BYTES // (len(files) + 1))
    for each in files:
        patch = trim(each.patch or "", longest)
        if patch and size(text := f"--- {each.path}\n{patch}\n") <= room:
            shown.append(text)
            room -= size(text)
            whole += patch == each.patch
    return "".join(shown), whole
