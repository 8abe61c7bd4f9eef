"""Keeps what came from a private repository out of a write to another."""

from collections.abc import Collection

from issuelens.application.concurrency import all_of
from issuelens.domain.errors import Refused
from issuelens.domain.model.attachments import PRIVATE_REFERENCE, UNKNOWN_ORIGIN
from issuelens.domain.refs import same_name
from issuelens.ports.tracker import TrackerReader


async def guard_private_sources(tracker: TrackerReader, drawn_on: Collection[str], destination: str) -> None:
    """Refuses to publish what came from a private repository. Checked live, and by id because of renames."""
    if UNKNOWN_ORIGIN in drawn_on:
        raise Refused(
            "it draws on earlier messages, earlier files or a tool's results, which may be private; "
            "paste what may be published, and ask again"
        )
    if others := [source for source in drawn_on if not same_name(source, destination)]:
        names = [destination, *(name for name in others if name != PRIVATE_REFERENCE)]
        home, *sources = await all_of(map(tracker.repository, names))
        if PRIVATE_REFERENCE in others and home.visibility == "public":
            raise Refused(f"it names an issue of a private repository, and {home.name} is public")
        for source in sources:
            if source.id != home.id and source.visibility != "public":
                raise Refused(f"it draws on {source.name}, which is not public")
