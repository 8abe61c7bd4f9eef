"""Duplicates that a maintainer has rejected. The issue's own timeline is the record, but for rejections in review."""

from collections.abc import Collection

from issuelens.domain.history.duplicates import means_duplicate
from issuelens.domain.issue_rules import IssueState


def rejected_originals(state: IssueState, disliked: Collection[int]) -> set[str]:
    """`disliked` holds the ids of our comments to which a maintainer gave a 👎."""
    overrulings = [
        event.at
        for event in state.timeline.events
        if event.kind in ("reopened", "unmarked_as_duplicate")
        or (event.kind == "unlabeled" and means_duplicate(event.subject))
    ]
    return {name for kind, name in state.rejected if kind == "duplicate"} | {
        original
        for ours in state.ours()
        if ours.stamp.undone or ours.comment.id in disliked or any(at >= ours.comment.created_at for at in overrulings)
        for original in ours.stamp.originals
    }
