from datetime import UTC, datetime, timedelta

import pytest

from issuelens.domain.history.advice import Suggestion
from issuelens.domain.history.mirror import Mark, precedent_of
from issuelens.domain.history.threads import Remark
from issuelens.domain.refs import matches_any
from issuelens.domain.tracker.issues import Issue, User
from issuelens.domain.tracker.label_names import gates_automation
from issuelens.domain.triage.concerns import concern_about
from issuelens.domain.triage.customs import Customs, learn_customs
from issuelens.domain.triage.workflows import labels_listened_for

FILED = datetime(2026, 1, 1, tzinfo=UTC)


def issue(title="The window stays blank", body="", **fields):
    return Issue(repository="a/b", number=1, title=title, body=body, created_at=FILED, updated_at=FILED, **fields)


def past(days_until_set, removed=()):
    """An issue that was closed after ten days."""
    marks = [Mark(1, "label", name, FILED + timedelta(days)) for name, days in days_until_set.items()]
    marks += [Mark(1, "label", name, FILED + timedelta(1), removed=True) for name in removed]
    closed = issue(labels=tuple(days_until_set), state="closed", closed_at=FILED + timedelta(10))
    return precedent_of(closed, tuple(marks))


def test_an_outcome_is_known_by_when_it_was_set():
    customs = learn_customs([past({"bug": 1, "erledigt": 9.999, "shipped": 14})] * 4 + [past({"bug": 10})])
    refused = [name for name in ("bug", "Erledigt", "shipped", "wontfix") if customs.objection(name, ())]
    assert refused == ["Erledigt", "shipped", "wontfix"]


def test_labels_that_never_meet_are_rivals_unless_one_is_only_passing():
    sorted_out = [past({kind: 1, "ui": 1}, removed=["fresh"]) for kind in ("defect", "wish")] * 12
    customs = learn_customs([*sorted_out, *[past({"fresh": 0})] * 12])
    assert customs.objection("defect", ["Wish"]) == "it does not go together with Wish"
    assert not customs.objection("defect", ["ui", "fresh"])


@pytest.mark.parametrize(
    ("label", "present", "rivals"),
    [
        ("priority/P0", "priority/P3", True),
        ("P-high", "P-low", True),
        ("p1", "high priority", True),
        ("bug", "enhancement", True),
        ("kind/bug", "kind/feature", True),
        ("stage::build", "stage::test", True),
        ("os: mac", "os: linux", True),
        ("area/ui", "area/sync", False),
        ("priority/P0", "needs-priority", False),
        ("p1", "bug", False),
    ],
)
def test_rivals_by_name_and_by_policy(label, present, rivals):
    assert bool(Customs(groups=(("OS: *",),)).objection(label, [present])) == rivals


def test_history_suggests_only_what_is_new_and_fits():
    advice = [Suggestion(name, 0.9, "", calibrated=True) for name in ("ui", "bug", "p0", "p1", "released")]
    fitting = Customs().fitting(advice, issue(labels=("UI", "enhancement")))
    assert [(each.name, each.sure) for each in fitting] == [("p0", True), ("p1", False)]


def test_an_empty_form_is_no_evidence():
    form = (
        "Describe the problem as well as you can\n### Version\n\n_No response_\n<!-- be kind to us -->\n- [ ] I looked"
    )
    customs = learn_customs([precedent_of(issue(body=form, author=User(f"u{n}")), ()) for n in range(5)])
    reports = [issue(".", "."), issue("[Bug]: ?", form), issue("启动时崩溃"), issue(body=form)]
    assert [customs.can_judge(each) for each in reports] == [False, False, True, True]


def test_a_name_that_gates_automation_is_not_a_topic():
    assert all(map(gates_automation, ["fix-me", "autoclose", "triage/accepted", "ready-to-merge", "deploy-preview"]))
    assert not any(map(gates_automation, ["area/merge-queue", "component: deploy", "emergency"]))


def test_a_name_gates_automation_as_an_order_and_not_as_a_noun():
    orders = ["merge", "bot: merge", "auto-merge", "merge when green", "ok to deploy", "deploy:eu", "design-approved"]
    nouns = ["mail-merge", "merge conflicts", "3-way merge", "helm deploy", "deploy failure", "approval workflow"]
    assert list(filter(gates_automation, orders + nouns)) == orders


@pytest.mark.parametrize(
    ("actor", "said", "learned"),
    [
        ("pytorchbot", "", ()),
        ("k8s-ci-robot", "A bug.", ()),
        ("k8s-ci-robot", "/kind bug", ("kind/bug",)),
        ("rustbot", "@rustbot label +kind/bug", ("kind/bug",)),
        ("ana", "", ("kind/bug",)),
    ],
)
def test_a_robots_label_teaches_only_if_a_person_ordered_it(actor, said, learned):
    remark = Remark(id=1, author=User("bo"), created_at=FILED, updated_at=FILED, text=said)
    marks = (Mark(1, "label", "kind/bug", FILED, actor),)
    assert precedent_of(issue(labels=("kind/bug",)), marks, (remark,)).labels == learned


def test_a_robot_is_told_from_a_surname():
    robots = ["pytorchbot", "pytorchmergebot", "rustbot", "acme-bot2", "ansibot"]
    assert [each for each in [*robots, "talbot", "jtalbot", "abbot", "mchabot"] if User(each).is_robot] == robots


@pytest.mark.parametrize(
    ("on", "job", "heard"),
    [
        ("{issues: {types: [labeled]}}", "if: github.event.label.name == 'go'", ["go"]),
        ("issues", "if: contains(github.event.issue.labels.*.name, 'go') && github.actor == 'bug'", ["go"]),
        ("[issues]", 'if: contains(fromJSON(\'["go", "run/x"]\'), github.event.label.name)', ["go", "run/x"]),
        ("issues", "if: startsWith(github.event.label.name, 'run/')", ["run/x"]),
        ("issues", "{env: {L: go}, steps: [{if: github.event.label.name == env.L}]}", ["go"]),
        ("issues", "steps: [{with: {script: \"if (context.payload.label.name !== 'go') return\"}}]", ["go"]),
        ("schedule", "steps: [{with: {only-labels: 'go, run/x', exempt-issue-labels: bug}}]", ["go", "run/x"]),
        ("issues", "if: ${{ !contains(github.event.issue.labels.*.name, 'bug') }}", []),
        ("{issues: {types: [opened]}}", "if: contains(github.event.issue.labels.*.name, 'bug')", []),
        ("pull_request", "if: github.event.label.name == 'bug'", []),
        ("issues", "if: [label", []),
        ("issues", "steps: [{uses: acme/close-by-label@v1, with: {labels: 'go, run/x'}}]", ["go", "run/x"]),
        ("schedule", "steps: [{uses: a/helper@v3, with: {actions: close-issues, labels: go}}]", ["go"]),
        ("issues", "steps: [{uses: a/helper@v3, with: {actions: add-labels, labels: bug}}]", []),
        ("issues", "steps: [{uses: a/action-remove-labels@v1, with: {labels: bug}}]", []),
        ("schedule", "steps: [{uses: a/issue-bot@v3, with: {title: Nightly failed, labels: bug}}]", []),
    ],
)
def test_the_labels_that_a_workflow_listens_for(on, job, heard):
    patterns = labels_listened_for(f"on: {on}\njobs:\n  one:\n    {job}\n".encode())
    assert [name for name in ("bug", "go", "run/x") if matches_any(patterns, name)] == heard


@pytest.mark.parametrize(
    ("title", "body", "concern"),
    [
        ("Stored XSS in the profile page", "", "vulnerability"),
        ("Export reads any file", "An unauthenticated attacker can fetch /etc/passwd.", "vulnerability"),
        ("Login fails", "My token is ghp_" + "aB3dE6gH9" * 4, "secret"),
        ("Airlines customer service number", "Call now: +1 800-555-0100, toll free", "spam"),
        ("Login fails", "My token is ghp_" + "x" * 36, None),
        ("Upgrade log4j to fix a critical vulnerability", "", None),
        ("Install fails", "- [x] This is not a security vulnerability or exploit\n```\n3 vulnerabilities\n```", None),
        ("Discount is wrong", "I buy two items on https://shop.example\n```\ntotal 3\n```", None),
    ],
)
def test_what_must_not_be_discussed_in_public(title, body, concern):
    assert concern_about(issue(title, body), Customs()) == concern


@pytest.mark.parametrize(
    ("heading", "earlier", "sure"),
    [("Report or feature", "bug", False), ("Report or feature", "feature", True), ("Your feature", "bug", True)],
)
def test_a_label_that_only_the_form_names_is_written_once_history_bears_it_out(heading, earlier, sure):
    form = f"### {heading}\n\n"
    customs = learn_customs([precedent_of(issue(body=form, labels=(earlier,)), ())] * 3)
    [guess] = customs.fitting([Suggestion("Feature", 0.95, "", calibrated=True)], issue(body=f"{form}It crashes."))
    assert (guess.sure, guess.likely) == (sure, True)
