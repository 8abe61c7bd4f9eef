"""The repositories, issues and addresses that the user or the operator named. No request reaches beyond them."""

import re
from collections.abc import Iterable, Sequence
from typing import Self

from msgspec import Struct

from issuelens.domain.chat.conversation import ConversationState
from issuelens.domain.errors import Refused
from issuelens.domain.refs import IssueRef, has_name, issues_named_in, repositories_named_in
from issuelens.domain.text.addresses import addresses_in

_NUMBERS = re.compile(
    r"(?:(?<![\w/&.-])#|\b(?:issues?|bugs?|PRs?|pull requests?|numbers?) #?)\d+\b(?:(?:,? and |, ?| & )#?\d+\b)*",
    re.IGNORECASE | re.ASCII,
)
_WITH_NUMBER = re.compile(r"#\d|/(?:issues|pull)/\d")


class Scope(Struct, frozen=True):
    whole: tuple[str, ...]
    """Repositories named without an issue number. Only these may be scanned or triaged as a whole."""
    readable: tuple[str, ...]
    issues: tuple[str, ...]
    numbers: tuple[int, ...]
    """Given without a repository, as in `#12` or `issue 12`."""
    addresses: tuple[str, ...]

    @classmethod
    def of(
        cls, words: str, state: ConversationState, repositories: Iterable[str] = (), recipients: Iterable[str] = ()
    ) -> Self:
        """`repositories` and `recipients` are the operator's."""
        said = "\n".join([*state.turns, words])
        whole = _repositories(" ".join(word for word in said.split() if not _WITH_NUMBER.search(word)))
        served = [each for each in repositories if "*" not in each]
        worked_on = [name for each in state.results for name in (each.subject, *each.listed)]
        issues = issues_named_in("\n".join([said, *state.targets, *worked_on]))
        readable = {each.lower(): each for each in (*served, *whole, *(issue.repository for issue in issues))}
        return cls(
            whole=tuple(whole if whole or issues_named_in(said) else served),
            readable=tuple(readable.values()),
            issues=tuple(each.key for each in issues),
            numbers=tuple(numbers_named_in(words)),
            addresses=(*addresses_in(words), *recipients),
        )

    def require_issue(self, issue: IssueRef) -> None:
        if not (issue.key in self.issues or (issue.number in self.numbers and self._reads(issue.repository))):
            raise _unnamed(str(issue))

    def require_repository(self, name: str, *, whole: bool) -> None:
        if not (has_name(self.whole, name) if whole else self._reads(name)):
            raise _unnamed(f"{name} as a whole" if self._reads(name) else name)

    def require_addresses(self, addresses: Sequence[str]) -> None:
        for address in addresses:
            if not has_name(self.addresses, address):
                raise _unnamed(address[:100])

    def _reads(self, name: str) -> bool:
        return has_name(self.readable, name)


def numbers_named_in(words: str) -> list[int]:
    return [int(each) for run in _NUMBERS.findall(words) for each in re.findall(r"\b[1-9]\d{0,8}\b", run)]


def _repositories(text: str) -> list[str]:
    return [name.removesuffix(".git") for name in repositories_named_in(text)]


def _unnamed(what: str) -> Refused:
    return Refused(f"you did not name {what}; if you mean it, write it out, outside any quote or code block")
