"""One repository's suggestions, with a method for each thing that an agent or a maintainer can do with them."""

from collections import defaultdict
from collections.abc import Callable
from itertools import count

from msgspec.structs import replace

from issuelens.domain.clock import now
from issuelens.domain.errors import InvalidInput, NotFound
from issuelens.domain.tracker.issues import User
from issuelens.domain.tracker.suggestions import Change, Suggested

_ids = count(1)


class InMemorySuggestions:
    def __init__(self, make: Callable[[int, Change, str], None]) -> None:
        self.enabled = False
        """Where the feature is off, a suggested change is simply made. That is the worst that GitHub might do."""
        self.honoured = True
        """False stands for a GitHub that lists suggestions, and yet makes each change that is suggested."""
        self.holds_everything = False
        """The automation level "Full control", at which even a direct write that has a reason waits."""
        self.on_issue: dict[int, list[Suggested]] = defaultdict(list)
        self.authors: dict[int, str] = {}
        self._make = make

    def receive(self, number: int, change: Change, *, suggest: bool, by: str) -> bool:
        """Returns whether the change was made."""
        waits = self.enabled and self.honoured and (suggest or self.holds_everything)
        if not waits:
            self._make(number, change, by)
        if self.enabled:
            author = User(by, is_bot=by.endswith("[bot]")) if change.action == "close_issue" else None
            new = Suggested(next(_ids), change, "pending" if waits else "applied", now(), author)
            self.on_issue[number].append(new)
            self.authors[new.id] = by
        return not waits

    def resolve(self, number: int, suggestion_id: int, *, approve: bool, by: str = "") -> Suggested:
        """GitHub does not say who is credited with an approved change. This credits the agent, the harder case."""
        listed = self.on_issue[number]
        place = next((place for place, each in enumerate(listed) if each.id == suggestion_id), None)
        if place is None:
            raise NotFound(f"There is no suggestion {suggestion_id}; check its id.", http_status=404)
        if listed[place].state != "pending":
            raise InvalidInput(f"Suggestion {suggestion_id} is not pending; choose another.", http_status=422)
        if approve:
            self._make(number, listed[place].change, self.authors[suggestion_id])
        withdrawn_at = now() if by == self.authors[suggestion_id] and not approve else None
        listed[place] = replace(listed[place], state="approved" if approve else "dismissed", withdrawn_at=withdrawn_at)
        return listed[place]
