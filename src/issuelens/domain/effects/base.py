"""What every effect has, and the receipt that the executor gives for one."""

from abc import abstractmethod
from collections.abc import Sequence
from datetime import datetime
from typing import ClassVar, Literal, Self

import msgspec
from msgspec import Struct

from issuelens.domain.errors import ErrorType
from issuelens.domain.text.digests import digest

LimitableKind = Literal["label", "assign", "comment", "react", "wiki", "notify", "toolbox", "code", "workflow"]
EffectKind = Literal[LimitableKind, "unlabel", "unassign", "retract", "revert_wiki", "create_label"]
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
    def failed(self) -> bool:
        """A hold, a rejection or a refusal is the rules at work, not a failure."""
        return self.outcome != "completed" and self.cause not in ("held", "rejected", "refused")


class BaseEffect(Struct, frozen=True, kw_only=True, tag_field="type"):
    """A write as a value."""

    kind: ClassVar[EffectKind]
    observable: ClassVar[bool] = True
    """Whether reading the target tells if it was done. One that is not is never sent twice."""

    reason: str = ""
    after: EffectKind | None = None
    """Applied only once the proposal's earlier effects of this kind have completed."""

    @property
    def id(self) -> str:
        return digest(msgspec.json.encode(msgspec.structs.replace(self, reason=""), order="sorted").decode())

    @property
    @abstractmethod
    def target(self) -> str:
        """What it changes, in lower case: the unit of grants and of leases."""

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

    def sanitised(self, secrets: Sequence[str]) -> Self:
        return self

    def inverse(self, receipt: Receipt) -> "BaseEffect | None":
        return None
