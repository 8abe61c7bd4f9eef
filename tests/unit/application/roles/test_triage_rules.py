import pytest

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.api import Requester
from issuelens.application.undo import undo
from issuelens.domain.errors import Misconfigured
from issuelens.domain.policy import parse_config
from issuelens.domain.rules.matching import Facts
from tests.rigs.triage import comments, named, triage

FORM = """\
<!-- Paste the crash log -->\r
### Operating system\r
\r
Linux, Windows 11\r
\r
### Parts\r
\r
- [X] Sync\r
- [ ] Login\r
\r
### Version?\r
\r
_No response_\r
\r
### Log\r
\r
```\r
### Parts\r
Traceback (most recent call last):\r
  File "/home/me/widgets/src/auth/token.py", line 3, in refresh\r
```\r
"""


def config(*rules, more=""):
    return f"version: 1\n{more}\nrules: [{', '.join('{' + each + '}' for each in rules)}]"


@pytest.fixture
def issue(repo):
    return repo.open_issue("[Sync] It hangs on start", FORM)


@pytest.fixture
def rules(repo):
    return lambda *rules, more="": repo.commit({".github/issuelens.yml": config(*rules, more=more)})


@pytest.mark.parametrize(
    ("condition", "met"),
    [
        ('field: operating system, matches: "windows*"', True),
        ("field: Operating system, matches: [macOS, Linux]", True),
        ("field: Operating system, matches: Windows", False),
        ("field: Parts, matches: Sync", True),
        ('field: Parts, matches: "*Login*"', False),
        ('field: Version, matches: "*"', False),
        ('title: "[sync]*"', True),
        ('field: title, matches: "*HANGS*"', True),
        ("title: hangs", False),
        ('body: "Traceback*"', True),
        ('body: "*crash*"', False),
        ('path: "src/auth/**"', True),
        ("path: src/auth/", True),
        ("path: ./src/auth/", True),
        ("path: src\\auth\\", True),
        ('path: "src/sync/*"', False),
        (f'body: "{"*a" * 60}*z!"', False),
    ],
)
def test_conditions(issue, condition, met):
    [rule] = parse_config(config(f"{condition}, label: bug").encode(), "issuelens.yml").rules
    assert Facts(issue).meet(rule) == met


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("label: bug", "exactly one of"),
        ("title: a, body: b, label: bug", "exactly one of"),
        ("field: OS, label: bug", "go together"),
        ("title: a", "needs `label`"),
        ("title: a, close: true", "close"),
    ],
)
def test_a_malformed_rule_names_its_fault(rule, cause):
    with pytest.raises(Misconfigured, match=cause):
        parse_config(config(rule).encode(), "issuelens.yml")


async def test_rules_write_each_kind_once_and_stay_undone(wire, repo, issue, rules):
    repo.add_field("Type", "Bug")
    rules("field: Parts, matches: Sync, label: area-sync, type: bug", "path: src/, assign: [gone, bo], reply: Try 2.0.")
    lens = wire().lens()
    proposal, _ = await triage(lens, issue)
    await triage(lens, issue)
    after, [reply] = repo.issues[1], comments(repo, issue)
    assert (after.labels, after.type, after.assignees, reply[:8]) == (("area-sync",), "Bug", ("bo",), "Try 2.0.")
    assert "rule 1: Parts matches Sync" in proposal.effects[0].reason

    await undo(lens, proposal.run_id, Requester("cli"))
    assert (await triage(wire().lens(), issue))[0].effects == ()


async def test_rules_come_before_the_model(wire, repo, issue, rules):
    rules('title: "*hangs*", label: bug, assign: bo', more="exclusive_labels: [[bug, question]]")
    model = ScriptedModel(always=lambda _: submit(labels=named("question", "bug", "p1"), assignees=named("cy")))
    await triage(wire(model).lens(), issue)
    assert (repo.issues[1].labels, repo.issues[1].assignees) == (("bug", "p1"), ("bo",))


async def test_rules_stay_within_limits(wire, repo, issue, rules):
    limits = "limits: {never_label: [p1], never_assign: [bo], review: [comment]}"
    rules('title: "*", label: [p1, lgtm, missing, bug], assign: bo, reply: Hello', more=limits)
    proposal, receipts = await triage(wire().lens(), issue)
    assert (repo.issues[1].labels, repo.issues[1].assignees, receipts[-1].cause) == (("bug",), (), "held")
    assert len(proposal.refusals) == 4
