"""A repository's `.github/issuelens.yml`, and the instruction files that it names."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Annotated, Literal

from msgspec import Meta, Struct

from issuelens.domain.policy.rule import Rule
from issuelens.domain.refs import REPOSITORY, matches_any, same_name
from issuelens.domain.text.strict_yaml import InvalidFile, decode_text, load_yaml
from issuelens.domain.tracker.issues import Issue

CONFIG_FOLDER = ".github"
CONFIG_NAME = "issuelens.yml"
MAX_CONFIG_BYTES = 16 * 1024
MAX_INSTRUCTION_BYTES = 64 * 1024

LimitableKind = Literal[
    "label", "type", "field", "assign", "comment", "close", "react", "wiki", "notify", "toolbox", "code", "workflow"
]
Capability = Literal[
    "criticality", "duplicate_detection", "labeling", "assignment", "notification_content", "planning", "team_memory"
]
GOVERNED_BY: dict[str, Capability] = {
    "label": "labeling",
    "type": "labeling",
    "field": "labeling",
    "assign": "assignment",
}
"""The capability whose instructions bear on each kind of write."""
LEGACY_PATHS: dict[Capability, tuple[str, ...]] = {
    "labeling": (".github/label-instructions.md",),
    "assignment": (".github/area_owners.md", "docs/area_owners.md", "area_owners.md"),
}
Patterns = Annotated[tuple[str, ...], Meta(description="Names in any letter case; `*` matches anything.")]


class Instruction(Struct, frozen=True, forbid_unknown_fields=True):
    path: Annotated[str, Meta(max_length=240, description="A Markdown file, relative to the repository's root.")]

    def __post_init__(self) -> None:
        if not (is_relative_path(self.path) and self.path.lower().endswith(".md")):
            raise ValueError("`path` must name a .md file inside the repository, with forward slashes")


class TeamMemoryInstruction(Instruction, frozen=True):
    wiki_repository: Annotated[str, Meta(pattern=f"^{REPOSITORY}$", description="Whose wiki holds it.")] | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.wiki_repository and self.wiki_repository.lower().endswith((".git", "\n")):
            raise ValueError("`wiki_repository` must be owner/repo, not a Git address")


class Domains(Struct, frozen=True, forbid_unknown_fields=True):
    criticality: Instruction | None = None
    duplicate_detection: Instruction | None = None
    labeling: Instruction | None = None
    assignment: Instruction | None = None
    notification_content: Instruction | None = None
    planning: Instruction | None = None
    team_memory: TeamMemoryInstruction | None = None


class Limits(Struct, frozen=True, forbid_unknown_fields=True):
    """Each of these can only take something away."""

    never_label: Patterns = ()
    never_assign: Patterns = ()
    skip_labels: Patterns = ()
    skip_authors: Patterns = ()
    disable: Annotated[tuple[LimitableKind, ...], Meta(description="Kinds of write that are off.")] = ()
    review: Annotated[tuple[LimitableKind, ...], Meta(description="Kinds of write that wait for approval.")] = ()

    def disables(self, kind: str) -> bool:
        return _covers(self.disable, kind)

    def reviews(self, kind: str) -> bool:
        return _covers(self.review, kind)

    def bars_assignee(self, login: str) -> bool:
        return matches_any((each.removeprefix("@") for each in self.never_assign), login)

    def reason_to_skip(self, issue: Issue) -> str | None:
        if matches_any((each.removeprefix("@") for each in self.skip_authors), issue.author.login):
            return f"policy skips issues by {issue.author.login}"
        skipped = (label for label in issue.labels if matches_any(self.skip_labels, label))
        return next((f"policy skips issues labelled {label}" for label in skipped), None)


def _covers(limited: tuple[LimitableKind, ...], kind: str) -> bool:
    """Limiting `label` also limits types and fields, which serve the same purpose."""
    return kind in limited or (kind in ("type", "field") and "label" in limited)


class FollowUp(Struct, frozen=True, forbid_unknown_fields=True):
    """What happens while an issue waits for its reporter."""

    label: Annotated[str, Meta(pattern=r"\S", max_length=50, description="Marks such an issue.")] | None = None
    remind_after_days: Annotated[int, Meta(ge=1, le=3650)] = 14
    propose_closing_after_days: Annotated[int, Meta(ge=1, le=3650)] = 30


class Config(Struct, frozen=True, forbid_unknown_fields=True):
    """How IssueLens works in one repository."""

    version: Literal[1]
    instructions: Domains = Domains()
    limits: Limits = Limits()
    exclusive_labels: Annotated[
        tuple[Patterns, ...], Meta(description="Groups of labels, of each of which an issue gets at most one.")
    ] = ()
    triage_bots: Annotated[Patterns, Meta(description="Bots whose issues are triaged like a person's.")] = ()
    follow_up: FollowUp = FollowUp()
    suggestions: Annotated[bool, Meta(description="Use GitHub's pending suggestions, where it has them.")] = False
    rules: Annotated[tuple[Rule, ...], Meta(max_length=100, description="Followed before history and the model.")] = ()

    def reason_to_leave(self, issue: Issue) -> str | None:
        """Why triage leaves the issue alone unless a maintainer asks."""
        author, wanted = issue.author, [each.removeprefix("@") for each in self.triage_bots]
        if author.is_robot and not any(matches_any(wanted, author.login.removesuffix(end)) for end in ("", "[bot]")):
            return f"{author.login} is a bot, and policy's `triage_bots` does not name it"
        return None


class Instructions(Struct, frozen=True):
    """One capability's policy in prose."""

    capability: Capability
    source: Literal["configured", "legacy", "built-in"] = "built-in"
    path: str | None = None
    content: str = ""


def config_among(names: Iterable[str]) -> str | None:
    """The policy's path, given the names in `.github`. A near miss is an error, or its limits would be ignored."""
    paths = sorted(f"{CONFIG_FOLDER}/{name}" for name in names)
    match [path for path in paths if same_name(path, f"{CONFIG_FOLDER}/{CONFIG_NAME}")]:
        case [path]:
            return path
        case [path, other, *_]:
            raise InvalidFile(path, f"{other} differs from it only in letter case, and only one may exist")
    if misnamed := next((path for path in paths if same_name(path, f"{CONFIG_FOLDER}/issuelens.yaml")), None):
        raise InvalidFile(misnamed, f"it must be named {CONFIG_NAME}")
    return None


@lru_cache(64)  # each run reads it to propose, and again to write
def parse_config(content: bytes, path: str) -> Config:
    return load_yaml(decode_text(content, path, MAX_CONFIG_BYTES), Config, path)


def is_relative_path(path: str) -> bool:
    return path.isprintable() and not {"\\", ":"} & set(path) and not {"", ".", ".."} & set(path.split("/"))
