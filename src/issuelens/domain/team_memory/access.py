"""Whose wiki a project may read and write.

Sharing needs a public repository, because GitHub cannot tell us whether two private ones have the same readers.
"""

from collections.abc import Iterable

from issuelens.domain.policy import Config
from issuelens.domain.refs import matches_any, same_name
from issuelens.domain.tracker.issues import Repository


def wiki_named_by(config: Config) -> str | None:
    """None means the project's own."""
    memory = config.instructions.team_memory
    return memory.wiki_repository if memory else None


def objection_to_reading(source: Repository, wiki: Repository) -> str | None:
    if wiki.id == source.id or wiki.visibility == "public":
        return None
    return (
        f"The wiki of {wiki.name} is not public, so it is not read for {source.name}; "
        "set `team_memory.wiki_repository` to a public wiki, or remove it."
    )


def objection_to_writing(source: Repository, wiki: Repository, vouched_for: Iterable[str]) -> str | None:
    if wiki.id == source.id:
        return None
    if source.visibility != "public":
        return (
            f"{source.name} is not public, so nothing from it is written to the wiki of {wiki.name}; "
            "remove `team_memory.wiki_repository` to use its own wiki."
        )
    # Anyone can write a policy that names a stranger's wiki, and our credentials may well reach it.
    if not (same_name(_owner(source), _owner(wiki)) or matches_any(vouched_for, wiki.name)):
        return f"{wiki.name} belongs to another owner; add it to ISSUELENS_REPOSITORIES to write to its wiki."
    return None


def _owner(repository: Repository) -> str:
    return repository.name.partition("/")[0]
