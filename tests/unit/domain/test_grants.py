from hypothesis import given
from hypothesis import strategies as st

from issuelens.domain.effects.issue import AddLabel
from issuelens.domain.grants import Grant, Requester
from issuelens.domain.refs import parse_issue

ISSUES = ["acme/widgets#1", "acme/widgets#2", "acme/notes#1"]
TARGETS = st.lists(st.sampled_from([*ISSUES, "acme/widgets#*", "acme/*", "*"]), max_size=3)


def labelling(targets):
    return Grant(Requester("cli"), ("acme/widgets",), ("label",), tuple(targets))


def allowed(grant):
    return {name for name in ISSUES if not grant.objection(AddLabel(parse_issue(name), "bug"))}


def test_narrowing_keeps_only_targets_that_were_granted():
    assert allowed(labelling(["acme/widgets#*"]).narrowed(["acme/widgets#2", "acme/notes#1"])) == {"acme/widgets#2"}


@given(TARGETS, TARGETS)
def test_narrowing_never_widens(granted, wanted):
    assert allowed(labelling(granted).narrowed(wanted)) <= allowed(labelling(granted))
