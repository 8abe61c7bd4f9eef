"""History learns an issue type or a field's option as it does a label, under a name such as "Type → Bug"."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec import Struct

from issuelens.domain.history.advice import Suggestion
from issuelens.domain.history.mirror import Precedent
from issuelens.domain.refs import has_name, words_of
from issuelens.domain.tracker.fields import TYPE, field_and_option, is_option
from issuelens.domain.tracker.issues import Issue

_FEWEST_USES = 3
_FEWEST_TO_HAVE_MOVED, _LATEST = 5, 10
_KIND = re.compile(r"(?:kind|type|issue|category|[ct]) ")
_SYNONYMS = {"enhancement": "feature", "feature request": "feature", "defect": "bug"}


class OptionCustoms(Struct, frozen=True):
    """Which types and fields a repository's people use, and whether those have taken the place of labels."""

    options: tuple[str, ...] = ()
    """The types and field values in use here. A field counts only once people have set it a few times."""
    moved: frozenset[str] = frozenset()
    """The fields whose labels have gone out of use."""

    def uses(self, field: str) -> bool:
        return has_name((field_and_option(each)[0] for each in self.options), field)

    def successor_of(self, label: str) -> str | None:
        moved = (each for each in self.options if field_and_option(each)[0] in self.moved)
        return next((each for each in moved if stands_for(label, each)), None)

    def best(self, suggestions: Sequence[Suggestion], issue: Issue) -> tuple[Suggestion, ...]:
        """Of history's labels and options: the likeliest option of each field that the issue lacks."""
        guesses = sorted((each for each in suggestions if each.name in self.options), key=lambda each: each.probability)
        by_field = {field_and_option(each.name)[0]: each for each in guesses}
        return tuple(guess for field, guess in sorted(by_field.items()) if not has_name(issue.options, field))


def with_implied_options(given: Sequence[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Each issue's labels and options, oldest first, where a label also teaches the option that it stands for.

    A label that has gone out of use is left out. Its wrong guesses would make every other guess look unsure.
    """
    names = sorted({name for each in given for name in each})
    implied = {name: option for option in filter(is_option, names) for name in names if stands_for(name, option)}
    if not implied:
        return list(given)
    moved = _moved_fields(given)
    retired = {label for label, option in implied.items() if field_and_option(option)[0] in moved}

    def completed(held: tuple[str, ...]) -> tuple[str, ...]:
        filled = {field_and_option(name)[0] for name in held if is_option(name)}
        taught = {field_and_option(implied[name])[0]: implied[name] for name in held if name in implied}
        kept = (name for name in held if name not in retired)
        return (*kept, *(option for field, option in taught.items() if field not in filled))

    return list(map(completed, given))


def learn_option_customs(precedents: Sequence[Precedent]) -> OptionCustoms:
    in_order = sorted(precedents, key=lambda each: each.issue.created_at)
    used = [option for each in in_order for option in each.options]
    uses = Counter(field_and_option(option)[0] for option in used)
    options = tuple(sorted(each for each in set(used) if uses[field_and_option(each)[0]] >= _FEWEST_USES))
    return OptionCustoms(options, _moved_fields([each.labels + each.options for each in in_order] if used else []))


def _moved_fields(given: Sequence[tuple[str, ...]]) -> frozenset[str]:
    """The fields that have replaced labels: no equivalent label was used on the latest issues that have the field."""
    places: dict[str, list[int]] = defaultdict(list)
    options: dict[str, set[str]] = defaultdict(set)
    for place, name in ((place, name) for place, each in enumerate(given) for name in each if is_option(name)):
        places[field := field_and_option(name)[0]].append(place)
        options[field].add(name)

    def has_moved(field: str) -> bool:
        since = {name for each in given[places[field][-_LATEST:][0] :] for name in each}
        return not any(stands_for(name, option) for name in since for option in options[field])

    return frozenset(field for field in places if len(places[field]) >= _FEWEST_TO_HAVE_MOVED and has_moved(field))


def stands_for(label: str, name: str) -> bool:
    """Whether the label says what the option does, as `kind/bug` and `priority: high` do for Bug and High."""
    if is_option(label):
        return False
    (field, option), said = map(words_of, field_and_option(name)), words_of(label)
    if field == TYPE.lower():
        said = _KIND.sub("", said, 1) if _KIND.match(said) else said
        return _SYNONYMS.get(said, said) == _SYNONYMS.get(option, option)
    is_unmistakable = said == option and any(each.isdigit() for each in option)  # such as P1, unlike High
    return is_unmistakable or said in (f"{field} {option}", f"{field[:1]} {option}", f"{option} {field}")
