"""What a label's name says by common convention. This serves where a tracker's own history says nothing."""

import re

_TOPIC = re.compile(r"\W*(?:(?:area|component|comp|module|topic|scope|team|sig|pkg|package|feature) ?[/:-]|a-)", re.I)
_ACT = r"(?:merge|deploy|approval)"
"""These are nouns too, as in `mail-merge`, so they count only where the label reads as an order."""
_GATE = re.compile(
    rf"(?:^|[/:])\W{{0,20}}+{_ACT}\W*(?:$|[/:])|(?<![a-z])(?:(?:auto|to|for|not|can|ready|please|force|squash).?{_ACT}"
    rf"|{_ACT}\W+(?:me|it|now|please|ok|ready|to|on|if|when|once|after)"
    r"|deploy\W+(?:preview|dev|test|qa|stag(?:e|ing)|canary|prod(?:uction)?)"
    r"|(?:auto)?approved?|lgtm|(?:safe|ok).to.test|accepted|fix.me|auto.?(?:close|fix))(?![a-z])",
    re.I,
)
_DISMISSAL = r"won.?t.?(?:fix|do)|invalid|not.planned|(?:as|by).design(?:ed)?|not.a.bug|works.?for.?me"
_OUTCOME = re.compile(
    rf"(?:^|[/:] ?|^\W+|^[rs]-)(?:{_DISMISSAL}|(?:fixed|released)(?:.(?:in|on|by)\b.*)?|resolved|completed|done"
    r"|stale|rotten)\W*$|^resolution\b",
    re.I,
)
_WAITING = re.compile(
    r"(?<![a-z])(?:needs?|awaiting|waiting|pending|un(?:triaged|confirmed|verified|reviewed)|to.triage|inbox)(?![a-z])"
    r"|(?:^|[/:] ?)\W{0,20}+(?:triage|new)(?:.(?:me|required|needed))?\W*$",
    re.I,
)
_SCALES = {
    "priority": r"(?:^|\W)pri(?:o|ority)?(?:\W|\d|$)|^\W*p(?:\d\b|-(?:critical|high|medium|low)\b)",
    "severity": r"(?:^|\W)sev(?:erity)?(?:\W|\d|$)|^\W*s[0-4]$",
    "size": r"^\W*(?:size|effort) ?[/:]",
    "type": r"^\W*(?:(?:kind|type|issue|category|[ct])\W+)?"
    r"(?:bug|defect|enhancement|feature(?:.request)?|question)\W*$",
}


def gates_automation(label: str) -> bool:
    """`area/merge-queue` names a part of the product, and asks for no merge."""
    return bool(_GATE.search(label)) and not _TOPIC.match(label)


def names_an_outcome(label: str) -> bool:
    return bool(_OUTCOME.search(label)) and not _TOPIC.match(label)


def names_a_dismissal(label: str) -> bool:
    """An outcome that says that nothing was fixed. `stale` does not: it may outlast a later fix."""
    return names_an_outcome(label) and bool(re.search(_DISMISSAL, label, re.I))


def means_waiting(label: str) -> bool:
    """Such as `needs-triage`: it says that a judgement is still to come."""
    return bool(_WAITING.search(label))


def scale_of(label: str) -> str | None:
    """The scale on which the label is one step, such as priority. `a::b` is the convention for any other scale."""
    label = re.sub(r"^:\w+: ?| :\w+:$", "", label)  # an emoji, as in ":bug: bug"
    if "::" in label:
        return label.rpartition("::")[0].casefold()
    if (_TOPIC.match(label) and not re.fullmatch("feature.request", label, re.I)) or means_waiting(label):
        return None
    return next((scale for scale, pattern in _SCALES.items() if re.search(pattern, label, re.I)), None)
