"""What every effect has, and the receipt that the executor gives for one."""

import re
from abc import abstractmethod
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from operator import attrgetter
from typing import Any, ClassVar, Literal, Self

import msgspec
from msgspec import Struct

from issuelens.domain.errors import ErrorType
from issuelens.domain.policy import LimitableKind
from issuelens.domain.text.digests import digest
from issuelens.domain.text.markdown import links, parse

EffectKind = Literal[
    LimitableKind,
    "unlabel",
    "unassign",
    "clear_type",
    "clear_field",
    "retract",
    "dismiss",
    "reopen",
    "end_waiting",
    "revert_wiki",
    "create_label",
]
WriteOutcome = Literal["completed", "not_applied", "unknown"]


class Receipt(Struct, frozen=True, kw_only=True):
    effect_id: str
    outcome: WriteOutcome
    at: datetime
    changed: bool = False
    cause: Literal[ErrorType, "held", "rejected", "refused"] | None = None
    """Why it is not `completed`."""
    message: str = ""
    transient: bool = False
    retry_after: float | None = None
    result: dict[str, str] = {}
    """What the other side answered, such as a `url` or a `sha`."""

    @property
    def suggestion(self) -> int | None:
        """GitHub's id, if the effect waits on its issue as a suggestion."""
        return int(self.result["suggestion"]) if "suggestion" in self.result else None

    @property
    def failed(self) -> bool:
        """True only if something went wrong. Being held, rejected or refused is not a failure."""
        return self.outcome != "completed" and self.cause not in ("held", "rejected", "refused")


class BaseEffect(Struct, frozen=True, kw_only=True, tag_field="type"):
    """A write as a value. A kind must state whatever has no default here."""

    kind: ClassVar[EffectKind]
    """Its name in a grant."""
    limit: ClassVar[LimitableKind]
    """The name by which policy turns it off, or holds it for review."""
    editable: ClassVar[Mapping[str, str]]
    """The fields that a maintainer may change, by the names shown for them. Never a target or a recipient."""
    needs_a_person: ClassVar[bool] = False
    """Whether it waits for a person's approval or command, whatever the settings say."""
    observable: ClassVar[bool] = True
    """Whether we can read the target to see if the write happened. If not, as with email, it is never retried."""
    doubles: ClassVar[bool] = False
    """Whether repeating the write leaves two, as with a comment. If so, we wait for a lost one before retrying."""

    reason: str = ""
    after: EffectKind | None = None
    """Applied only once the proposal's earlier effects of this kind have completed."""
    for_review: bool | msgspec.UnsetType = msgspec.UNSET
    """True if it must wait for approval. UNSET keeps it out of the JSON, so that older effects keep their ids."""

    @property
    def id(self) -> str:
        return digest(msgspec.json.encode(self.without_explanation(), order="sorted").decode())

    def without_explanation(self) -> Self:
        return msgspec.structs.replace(self, reason="")

    @property
    @abstractmethod
    def target(self) -> str:
        """The name of what it changes, in lower case. Grants allow, and locks are taken on, these names."""

    @property
    def destination(self) -> str | None:
        """The repository that it publishes to."""
        return None

    @property
    def audience(self) -> Sequence[str]:
        """The addresses that it is sent to."""
        return ()

    @property
    @abstractmethod
    def summary(self) -> str:
        """A few words for a list, such as "label bug"."""

    @property
    def preview(self) -> str:
        """Markdown that shows what would be published, when the summary does not say it all."""
        return ""

    @property
    def addresses(self) -> Collection[str]:
        """Where the links that it would publish lead."""
        return links(parse(self.preview))

    def sanitised(self, secrets: Sequence[str]) -> Self:
        return self

    def linking_only_to(self, hosts: Collection[str]) -> Self:
        """With each link to any other host but GitHub turned into text."""
        return self

    @property
    def texts(self) -> dict[str, str]:
        """The current text of each field that a maintainer may edit."""
        return {name: getattr(self, field) for name, field in self.editable.items()}

    def with_texts(self, texts: Mapping[str, str]) -> Self:
        return msgspec.structs.replace(self, **{field: texts[name].strip() for name, field in self.editable.items()})

    @abstractmethod
    def inverse(self, receipt: Receipt) -> "BaseEffect | None":
        """What undo applies. A kind that has none says `inverse = permanent`."""


def permanent(self: BaseEffect, receipt: Receipt) -> None:
    return None


def worded(template: str) -> Any:
    """A `summary`, in which `{name}` stands for that attribute of the effect."""
    return property(lambda effect: re.sub(r"\{([\w.]+)\}", lambda name: str(attrgetter(name[1])(effect)), template))


def shown_as(**fields: str) -> Mapping[str, str]:
    return fields


NOT_EDITABLE = shown_as()
