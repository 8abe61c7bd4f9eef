"""Finds the names in a policy that match nothing, since a misspelt limit silently protects nothing."""

import difflib
import re
from collections.abc import Iterator

from issuelens.application.concurrency import all_of
from issuelens.domain.policy import Config
from issuelens.domain.refs import matches_any
from issuelens.ports.tracker import TrackerReader

_LOGIN = re.compile(r"@?[\w*-]+(?:\[bot\]\*?)?|\*?\[bot\]", re.ASCII)
_AS_A_LIST = "write each name as its own item of the list"


def has_names(config: Config) -> bool:
    return bool(any(_labels(config)) or config.limits.never_assign or _malformed_logins(config))


def malformed_names(config: Config) -> list[str]:
    """What can be told without asking GitHub. A label may hold a comma, but one that seems to is nearly always two."""
    labels = [f"`{key}` has “{name}” as one name; {_AS_A_LIST}." for key, name in _labels(config) if "," in name]
    return labels + _malformed_logins(config)


async def limits_naming_nothing(tracker: TrackerReader, repository: str, config: Config) -> list[str]:
    existing = [label.name for label in await tracker.labels(repository)]
    slips = []
    for key, name in _labels(config):
        if not any(matches_any([name], label) for label in existing):
            near = difflib.get_close_matches(name.lower(), [each.lower() for each in existing], 1)
            advice = _AS_A_LIST if "," in name else f"the nearest is “{near[0]}”" if near else "correct or remove it"
            slips.append(f"`{key}` has “{name}”, which matches no label of {repository}; {advice}.")
    logins = [
        each.removeprefix("@") for each in config.limits.never_assign if _LOGIN.fullmatch(each) and "*" not in each
    ]
    assignable = await all_of(tracker.is_assignable(repository, login) for login in logins)
    slips += [
        f"`never_assign` has “{login}”, who is not among those who can be assigned in {repository}; check the spelling."
        for login, found in zip(logins, assignable, strict=True)
        if not found
    ]
    return slips + _malformed_logins(config)


def _malformed_logins(config: Config) -> list[str]:
    limits = config.limits
    lists = {
        "never_assign": limits.never_assign,
        "skip_authors": limits.skip_authors,
        "triage_bots": config.triage_bots,
    }
    return [
        f"`{key}` has “{name}”, which is not one person's login; {_AS_A_LIST}."
        for key, names in lists.items()
        for name in names
        if not _LOGIN.fullmatch(name)
    ]


def _labels(config: Config) -> Iterator[tuple[str, str]]:
    yield from (("never_label", name) for name in config.limits.never_label)
    yield from (("skip_labels", name) for name in config.limits.skip_labels)
    yield from (("exclusive_labels", name) for group in config.exclusive_labels for name in group)
    yield from (("rules", name) for rule in config.rules for name in rule.outcomes.get("label", ()))
    if config.follow_up.label:
        yield "follow_up.label", config.follow_up.label
