"""Keeps private material out of a public repository's log and summary, which anyone can read."""

from collections.abc import Iterable

from issuelens.domain.errors import IssueLensError
from issuelens.domain.refs import parse_repository, same_name
from issuelens.entrypoints.action.console import Console
from issuelens.ports.tracker import TrackerReader

_NOT_SHOWN = (
    "The answer is not shown, because it may draw on private material and this repository is public. "
    "Later steps can read it from the file at `response-path`."
)


async def hide_if_private(sources: Iterable[str], home: str, tracker: TrackerReader, console: Console) -> None:
    """`sources` are those of an answer that is about to be shown in the repository `home`."""
    others = [name for name in sources if not same_name(name, home)]
    if not others or await _visibility(tracker, home) in ("private", "internal"):
        return
    if any([await _visibility(tracker, name) != "public" for name in others]):
        console.hide_answers(_NOT_SHOWN)


async def _visibility(tracker: TrackerReader, name: str) -> str:
    """A source may be a repository that the job's token cannot see, or no repository at all."""
    try:
        return (await tracker.repository(parse_repository(name))).visibility
    except IssueLensError:
        return "unknown"
