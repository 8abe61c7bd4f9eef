"""The labels on issues that a GitHub Actions workflow listens for."""

import re
from collections.abc import Iterator
from typing import Any

from issuelens.domain.text.plain_yaml import read_yaml

MAX_WORKFLOW_BYTES = 256 * 1024
_NEW_LABEL = re.compile(r"\blabel\.name\b")
_KEPT_AS = re.compile(r"\b(\w++) ?[=:] ?[^\n=]{0,40}\blabel\.name\b")
_TESTED = re.compile(r"\b(\w++)(?:\}?\" =| ==)")
_CASE = re.compile(r"\bcase ['\"]([^'\"\n]{1,100})['\"]:")
_ANY_LABEL = re.compile(r"\blabel\.name\b|\bissue\.labels\b")
_LITERAL = re.compile(r"(?='([^'\n]{1,100})'|\"([^\"\n]{1,100})\")")
_VARIABLE = re.compile(r"\benv\.(\w+)")
_NEGATED = re.compile(r"!=|!\s*+\(?\s*+(?:contains|startsWith|endsWith)|==\s*false", re.I)
_SEARCH = re.compile(r"--label[ =]+(?:\"([^\"]+)\"|'([^']+)'|(\S+))")
_SELECTING_INPUT = re.compile(
    r"labell?ed|(?=.*trigger)(?=.*label).*|(?:only|any.of|required|include).*labels?"
    r"|(?:stale.issue|support).label|.*required.?label",
    re.I,
)
_GENERIC_INPUT = re.compile(r"(?:issue.)?labels?(?:.names?)?", re.I)
_WRITES_LABELS = re.compile(r"(?<![a-z])(?:add|remove|set|apply|create|update|sync|labell?er)(?![a-z])", re.I)


def labels_listened_for(content: bytes) -> set[str]:
    """As patterns. A workflow that is not valid YAML never runs, and one for pull requests never sees an issue."""
    workflow = _load(content) if b"label" in content.lower() else {}
    events = _events(workflow.get("on"))
    issues = events.get("issues")
    types = issues.get("types", "labeled") if isinstance(issues, dict) else "labeled"
    on_label = "workflow_call" in events or ("issues" in events and "labeled" in _events(types))
    if not (on_label or "schedule" in events):
        return set()
    entries = list(_entries(workflow))
    variables = {key: text for parent, key, text in entries if parent == "env"}
    aliases = set(_KEPT_AS.findall(content.decode(errors="replace"))) if on_label else set()
    found = {each.strip("\"'[] ") for text in _selectors(workflow) for each in re.split(r"[,\n]", text)}
    for _, key, text in entries:
        if on_label and key == "if":
            tests = (each for each in re.split(r"&&|\|\|", text) if not _NEGATED.search(each))
            found.update(name for each in tests if _ANY_LABEL.search(each) for name in _compared(each, variables))
        elif key in ("run", "script"):
            if aliases.intersection(re.findall(r"switch \((\w+)", text)) or (on_label and "label.name) {" in text):
                found.update(_CASE.findall(text))
            acts_on_issues = re.search(r"gh issue (?:close|lock|delete|transfer)", text)
            for line in text.splitlines():
                if (on_label and _NEW_LABEL.search(line)) or aliases.intersection(_TESTED.findall(line)):
                    found.update(_compared(line, variables))
                elif "gh issue list" in line and acts_on_issues:
                    found.update("".join(each) for each in _SEARCH.findall(line))
    return {each for each in found if each.strip("* ")}


def labels_with_actions(content: bytes) -> set[str]:
    """From `label-actions.yml`, in which a popular action is told what to do for each label."""
    return {label for label in _load(content) if not label.startswith(("-", "_"))}


def _load(content: bytes) -> dict[str, Any]:
    document = read_yaml(content) if len(content) <= MAX_WORKFLOW_BYTES else None
    return document if isinstance(document, dict) else {}


def _events(value: Any) -> dict[str, Any]:
    """One name, a list of them or a mapping."""
    if isinstance(value, dict):
        return value
    return {each: None for each in (value if isinstance(value, list) else [value]) if isinstance(each, str)}


def _entries(node: Any, parent: str = "") -> Iterator[tuple[str, str, str]]:
    """Each text, after its mapping's key and its own."""
    for key, value in node.items() if isinstance(node, dict) else ((parent, each) for each in node):
        if isinstance(value, str):
            yield parent, key, value
        else:
            yield from _entries(value, key)


def _selectors(node: Any) -> Iterator[str]:
    """The inputs by which actions choose their issues. A plain `labels` is one, unless the step writes labels."""
    if isinstance(node, dict) and isinstance(inputs := node.get("with"), dict):
        # An action that does many things is told which one in an input.
        does = [str(node.get("uses")).partition("/")[2], *(str(inputs.get(it)) for it in ("action", "actions", "type"))]
        writes = "title" in inputs or any(map(_WRITES_LABELS.search, does))
        for _, key, text in _entries(inputs):
            if _SELECTING_INPUT.fullmatch(key) or (_GENERIC_INPUT.fullmatch(key) and not writes):
                yield text
    elif not isinstance(node, str):
        for each in node.values() if isinstance(node, dict) else node:
            yield from _selectors(each)


def _compared(test: str, variables: dict[str, str]) -> Iterator[str]:
    names = ["".join(each) for each in _LITERAL.findall(test)]
    names += [variables[each] for each in _VARIABLE.findall(test) if each in variables]
    part = re.search(r"(startsWith|endsWith|contains)\(\s*github\.event\.label\.name|name\.(startsWith)", test, re.I)
    shapes = {"startswith": "{}*", "endswith": "*{}", "contains": "*{}*"}
    shape = shapes[(part[1] or part[2]).lower()] if part else "{}"
    return (shape.format(name) for name in names)
