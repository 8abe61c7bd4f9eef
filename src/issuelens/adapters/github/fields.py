"""Issue types and issue fields on GitHub."""

import asyncio
import time
from contextlib import suppress
from functools import cached_property
from typing import TypeVar

from issuelens.adapters.github.caches import RecentlyUsed
from issuelens.adapters.github.client import GitHubClient
from issuelens.adapters.github.endpoints import PAGE_SIZE, Endpoint, endpoint, of_issue, of_owner
from issuelens.adapters.github.wire import Wire, WireFieldValue, WireIssue
from issuelens.domain.errors import Forbidden, NotFound, Unauthenticated
from issuelens.domain.refs import IssueRef, same_name
from issuelens.domain.tracker.fields import TYPE, FieldValue, IssueField, Option

T = TypeVar("T")
_RECHECK_MISSING_SECONDS = 600
_MAX_REMEMBERED = 1000


class _Option(Wire):
    name: str
    description: str | None = None
    is_enabled: bool = True


class _Field(Wire):
    id: int
    name: str
    data_type: str
    description: str | None = None
    visibility: str = "organization_members_only"
    options: tuple[_Option, ...] | None = None


class GitHubFields:
    client: GitHubClient

    async def fields(self, repository: str) -> tuple[IssueField, ...]:
        types, fields = await asyncio.gather(
            self._if_offered(endpoint(repository, "metadata", "issue-types"), tuple[_Option | None, ...]),
            self._if_offered(of_owner(repository, "issue_fields", "issue-fields"), tuple[_Field | None, ...]),
        )
        found = [IssueField(TYPE, _options(types))] + [
            IssueField(each.name, _options(each.options), each.id, each.description or "", each.visibility != "all")
            for each in fields
            if each and each.data_type == "single_select" and not same_name(each.name, TYPE)
        ]
        return tuple(each for each in found if each.options)

    async def field_values(self, ref: IssueRef) -> tuple[FieldValue, ...]:
        at = of_issue(ref, "issue-field-values", per_page=PAGE_SIZE)
        return tuple(each.value_held() for each in await self.client.read_all(at, tuple[WireFieldValue, ...]))

    async def set_type(self, ref: IssueRef, name: str | None) -> str | None:
        return (await self.client.write("PATCH", of_issue(ref), {"type": name}, WireIssue)).value.value().type

    async def set_field(self, ref: IssueRef, field_id: int, option: str) -> tuple[FieldValue, ...]:
        # This endpoint adds. PUT, and a PATCH of the issue, would clear every other field.
        body = {"issue_field_values": [{"field_id": field_id, "value": option}]}
        reply = await self.client.write("POST", of_issue(ref, "issue-field-values"), body, tuple[WireFieldValue, ...])
        return tuple(each.value_held() for each in reply.value)

    async def clear_field(self, ref: IssueRef, field_id: int) -> tuple[FieldValue, ...]:
        with suppress(NotFound):  # it was empty, unless the issue itself is missing
            await self.client.write("DELETE", of_issue(ref, "issue-field-values", str(field_id)))
        return await self.field_values(ref)

    @cached_property
    def _missing_until(self) -> RecentlyUsed[float]:
        return RecentlyUsed(_MAX_REMEMBERED)

    async def _if_offered(self, at: Endpoint, shape: type[tuple[T, ...]]) -> tuple[T, ...]:
        """Only organizations have these. A refusal has no ETag and uses up quota, so it is remembered for a while."""
        if (self._missing_until.get(at.path) or 0) < time.monotonic():
            try:
                return await self.client.read(at, shape, shared=True)
            except (NotFound, Forbidden, Unauthenticated):
                self._missing_until.put(at.path, time.monotonic() + _RECHECK_MISSING_SECONDS)
        return ()


def _options(found: tuple[_Option | None, ...] | None) -> tuple[Option, ...]:
    return tuple(Option(each.name, each.description or "") for each in found or () if each and each.is_enabled)
