"""Finds who could take an issue: by the owner files, and by who last changed the code that it names."""

from collections.abc import Mapping

from issuelens.application.concurrency import all_of
from issuelens.application.context import Context
from issuelens.application.reading.policy import Policy
from issuelens.domain.policy import Instructions
from issuelens.domain.text.origins import origin_of_path
from issuelens.domain.tracker.issues import GHOST, Issue
from issuelens.domain.triage.owner_files import parse_area_owners
from issuelens.domain.triage.owners import CODEOWNERS_PATHS, AreaOwners, Owner, code_owners_of
from issuelens.domain.triage.subject import files_in, words_in

_MAX_PATHS = 10
_MAX_FILE_HISTORIES = 3
_MAX_CODEOWNERS_BYTES = 3 * 1024 * 1024  # GitHub's own limit


async def read_codeowners(context: Context, policy: Policy) -> str:
    path = await policy.first_to_read(CODEOWNERS_PATHS)
    return await context.optional(path, policy.text(path, _MAX_CODEOWNERS_BYTES), "") if path else ""


async def find_owners(
    context: Context, assignment: Instructions | None, issue: Issue, files: Mapping[str, int | None], codeowners: str
) -> tuple[list[Owner], AreaOwners]:
    """`files` are those that the issue names and the repository has. With no `assignment`, nobody is wanted."""
    if assignment is None:
        return [], AreaOwners()
    areas = parse_area_owners(assignment.content)
    if areas.problems and (assignment.source == "legacy" or context.ports.model is None):
        context.note(f"Part of the owner file could not be read, and assigns nobody: {'; '.join(areas.problems)}.")
    named = files or {
        path: line for path, line in files_in(issue).items() if origin_of_path(path, issue.repository) == "project"
    }
    # A trace's innermost frame, or a link to a line, comes first and says where the fault is.
    pinpointed = any(list(named.values())[:1])
    paths = list(named)[: 1 if pinpointed else _MAX_PATHS]
    owners = areas.owners_of(words_in(issue), paths, pinpointed=pinpointed) if areas.areas else []
    if files:
        owners += code_owners_of(codeowners, paths)
    if files and context.ports.model and assignment.content.strip():  # only a model can tell if policy wants them
        changers = await all_of(_changers(context, issue.repository, path) for path in paths[:_MAX_FILE_HISTORIES])
        owners += [owner for each in changers for owner in each]
    return owners, areas


async def _changers(context: Context, repository: str, path: str) -> list[Owner]:
    commits = await context.optional(f"The history of {path}", context.tracker.commits_of_file(repository, path), ())
    people: dict[str, Owner] = {}
    for commit in (each for each in commits if each.author != GHOST and not each.author.may_be_a_robot):
        reason = f"{'earlier' if people else 'last'} changed {path}, on {commit.at:%Y-%m-%d}"
        people.setdefault(commit.author.login, Owner(commit.author.login, reason))
    return list(people.values())
