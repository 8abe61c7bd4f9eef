"""Traces, labels and wordings as runtimes and people write them, through a whole triage."""

import pytest

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from tests.rigs.history import fill
from tests.rigs.triage import comments, named, triage

# FUNCTION is where the fault is, and USER differs between two reports of it.
TRACES = {
    "go with its own recovery": """panic: runtime error: invalid memory address or nil pointer dereference
goroutine 27 [running]:
github.com/acme/widgets/log.Stack()
\t/src/log/stack.go:12 +0x1c
github.com/acme/widgets/web.Render(0x1)
\t/src/web/panic.go:32 +0x1c
github.com/acme/widgets/web.Recovery.func1()
\t/src/web/recovery.go:12 +0x1c
panic({0x1a, 0x2b})
\t/usr/local/go/src/runtime/panic.go:884 +0x212
github.com/acme/widgets/repo.FUNCTION(0xc00)
\t/USER/repo/view.go:12 +0x1c""",
    "gdb with a crash handler": """Program terminated with signal SIGSEGV, Segmentation fault.
#0  0x000055555555515a in write_dump () at src/crash.c:4
#1  0x000055555555516a in report () at src/crash.c:14
#2  0x000055555555517a in on_fault (number=11) at src/crash.c:24
#3  <signal handler called>
#4  0x000055555555518a in FUNCTION (mixer=0x0) at /USER/mixer.c:41""",
    "gdb with a wrapped place": """Thread 1 "widgets" received signal SIGSEGV, Segmentation fault.
List::at (this=0x0)
    at src/list.h:61
(gdb) where
#0  List::at (this=0x0)
    at src/list.h:61
#1  0x000055555555518a in Mixer::FUNCTION (this=0x0) at /USER/mixer.cpp:41""",
    "unity": """NullReferenceException: Object reference not set to an instance of an object
Widgets.Player.FUNCTION () (at Assets/Scripts/Player.cs:41)
Widgets.Game.Tick (System.Single dt) (at Assets/Scripts/Game.cs:12)""",
    "rich": "╭─ Traceback (most recent call last) ─╮\n│ /home/USER/widgets/cli.py:11 in run │\n"
    + "│   12 │ go() │\n" * 9
    + "│ /home/USER/widgets/core.py:41 in FUNCTION │\n"
    + "│   42 │ x.name │\n" * 9
    + "╰──╯\nAttributeError: 'NoneType' object has no attribute 'name'",
    "a library under the reporter's script": """Traceback (most recent call last):
  File "/home/USER/USER.py", line 1, in train
  File "/home/USER/.venv/lib/python3.11/site-packages/widgets/frame.py", line 39, in FUNCTION
KeyError: 'index'""",
    "rails": """JSON::ParserError (unexpected token at ''):
json (2.6.3) lib/json/common.rb:216:in `parse'
json (2.6.3) lib/json/common.rb:216:in `load'
activesupport (7.0.4) lib/active_support/json/decoding.rb:23:in `decode'
app/models/user.rb:11:in `FUNCTION'""",
}
REPORT = "The volume jumps to zero after resume", "The volume slider jumps to zero when the laptop wakes."


def trace(kind, function="load", user="ana"):
    return "```\n" + TRACES[kind].replace("FUNCTION", function).replace("USER", user) + "\n```"


async def reply(wire, repo, issue):
    await triage(wire().lens(), issue)
    return "".join(comments(repo, issue))


@pytest.mark.parametrize("kind", TRACES)
@pytest.mark.parametrize("function", ["load", "save"])
async def test_the_place_of_the_fault_decides(wire, repo, kind, function):
    repo.open_issue("Crash in the library", trace(kind), author="first")
    issue = repo.open_issue("Stürzt ab", trace(kind, function, "bo"))
    assert ("same problem" in await reply(wire, repo, issue)) == (function == "load")


@pytest.mark.parametrize("citation", ["Looks like GH-1.", "The same as issue 1, I think.", "[This](../issues/1)"])
async def test_an_issue_that_is_cited_in_other_ways_is_not_told_back(wire, repo, citation):
    repo.open_issue(*REPORT, author="first")
    assert not await reply(wire, repo, repo.open_issue(REPORT[0], f"{REPORT[1]} {citation}"))


async def test_a_counted_thing_is_no_related_issue(wire, repo):
    repo.open_issue("Add a dark theme")
    proposal, _ = await triage(wire().lens(), repo.open_issue("Printing fails", "Printer #1 stays silent."))
    assert proposal.report["duplicates"]["possiblyRelated"] == []


async def test_the_same_text_is_posted_again_through_a_form(wire, repo):
    repo.open_issue(*REPORT)
    assert "same problem" in await reply(wire, repo, repo.open_issue(f"[Bug] {REPORT[0]}", REPORT[1]))


@pytest.mark.parametrize(
    ("said", "labels", "fixed"),
    [
        ("This should be fixed by #12.", (), True),
        ("This won't be fixed in 1.x.", (), False),
        ("It hasn't been fixed in 2.0, and never will be.", (), False),
        ("Fixed in 2.0? No.", ("status: wontfix",), False),
    ],
)
async def test_a_refusal_to_fix_is_no_fix(wire, repo, said, labels, fixed):
    repo.open_issue("Crash", trace("unity"), author="first", labels=labels)
    repo.comment(1, said, by="ana")
    repo.close(1, by="ana")
    assert ("closed as fixed" in await reply(wire, repo, repo.open_issue("It stops", trace("unity")))) == fixed


WORKFLOW = """on: {issues: {types: [labeled]}}
jobs:
  react:
    steps:
      - with:
          script: |
            const label = context.payload.label.name;
            if (label === 'close-me') close();
            switch (label) { case 'lock-it': lock(); }
            addLabels(['bug']);
      - with: {support-label: support}
      - env:
          LABEL: ${{ github.event.label.name }}
        run: if [ "$LABEL" = "backport" ]; then ./backport; fi
"""


async def test_labels_that_scripts_listen_for_or_that_end_an_issue_or_rival_are_not_written(wire, tracker):
    refused = ["close-me", "lock-it", "support", "backport", "off-topic", "released on @next", "state: done"]
    refused += ["Pri-0", "S1", ":sparkles: feature"]
    repo = tracker.add_repository("acme/bots", labels=[*refused, "bug"])
    repo.commit({".github/workflows/a.yml": WORKFLOW, ".github/label-actions.yml": "off-topic: {close: true}"})
    issue = repo.open_issue(*REPORT, labels=("Pri-2", "S3"))

    await triage(wire(ScriptedModel(submit(labels=named("bug", *refused)))).lens(), issue)

    assert repo.issues[1].labels == ("Pri-2", "S3", "bug")


@pytest.mark.parametrize(
    ("title", "body", "assignees"),
    [
        ("It hangs", "I followed README.md, and my settings are in config.yml.", ()),
        ("It hangs", "[//]: # (see audio/volume.py)", ()),
        ("Typo in README.md", "The second line.", ("cy",)),
        ("It hangs", "https://github.com/acme/widgets/tree/main/audio/volume.py", ("ana",)),
    ],
)
async def test_a_file_that_is_named_in_passing_has_no_owner(wire, repo, title, body, assignees):
    files = dict.fromkeys(["README.md", "config.yml", "audio/volume.py"], "x")
    repo.commit({".github/CODEOWNERS": "/audio/ @ana\n*.md @cy\n*.yml @bo", **files})
    await triage(wire().lens(), repo.open_issue(title, body))
    assert repo.issues[1].assignees == assignees


@pytest.mark.parametrize(
    ("body", "concern"),
    [
        ("postgres://admin:" + "k3Vq9xTz@db.acme.io/shop is refused", "secret"),
        ("postgres://user:password1@db.acme.io/shop is refused", None),
        ("It returns any file with no login. This is a serious security problem.", "vulnerability"),
    ],
)
async def test_a_password_in_an_address_and_a_plain_warning_are_concerns(wire, repo, body, concern):
    proposal, _ = await triage(wire().lens(), repo.open_issue("The server misbehaves", body))
    assert proposal.report["concern"] == concern


@pytest.mark.parametrize(
    ("citation", "is_told"),
    [
        ("See `#1`.", False),
        ("See `acme/widgets#1` and ``GH-7``.", False),
        ("`like issue 1, #8`", False),
        ("\n```\nhttps://github.com/acme/widgets/issues/1\n```", False),
        ("I set `color: #1`.", True),
        ("It logs `attempt #1`.", True),
    ],
)
async def test_a_code_span_that_holds_no_code_is_a_citation(wire, repo, citation, is_told):
    repo.open_issue(*REPORT, author="first")
    assert bool(await reply(wire, repo, repo.open_issue(REPORT[0], f"{REPORT[1]} {citation}"))) == is_told


TEMPLATE = "**Describe the bug**\nA clear and concise account of what is wrong.\n\n1. Go to '...'\n- OS: [e.g. iOS]"
TEMPLATES = {
    ".github/ISSUE_TEMPLATE/bug.md": f"---\nname: Bug report\ntitle: 'Short summary here'\n---\n\n{TEMPLATE}\n",
    ".github/ISSUE_TEMPLATE/crash.yml": "name: Crash\nbody:\n- type: textarea\n  attributes:\n"
    "    label: What happened?\n    value: A gremlin appeared!\n",
}


@pytest.mark.parametrize(
    ("titles", "body", "same"),
    [
        ((REPORT[0], "No sound, please help"), REPORT[1], True),
        ((REPORT[0], "No sound, please help"), "Part of the plan in #40, as we agreed on the call.", False),
        ((REPORT[0], "No sound, please help"), "See the title.", False),
        ((REPORT[0], "No sound, please help"), TEMPLATE, False),
        (("导出有问题", "请帮忙看看"), "导出表格的时候总是缺少最后一行,重启以后也一样。", True),
        (("导出有问题", "请帮忙看看"), "如题所示,谢谢。", False),
        (("No sound on Linux", "No sound on Windows"), REPORT[1], False),
    ],
)
async def test_a_repost_under_another_title_is_told_from_a_series(wire, repo, titles, body, same):
    repo.commit(TEMPLATES)
    repo.open_issue(titles[0], body)
    assert ("same problem" in await reply(wire, repo, repo.open_issue(titles[1], body))) == same


@pytest.mark.parametrize(
    ("title", "body", "labels"),
    [
        ("asdf", "asdf", ()),
        ("test", "qwerty aaaa", ()),
        ("Issue", "N/A", ()),
        ("Bug", TEMPLATE, ()),
        ("Short summary here", TEMPLATE.replace("\n", "\r\n"), ()),
        ("[Crash]: help", "### What happened?\n\nA gremlin appeared!", ()),
        ("Export drops the last row", TEMPLATE, ("bug",)),
        ("Bug", f"{TEMPLATE}\nExport drops the last row", ("bug",)),
        ("asdf plugin fails", "asdf", ("bug",)),
    ],
)
async def test_noise_and_an_untouched_template_are_no_evidence(wire, repo, title, body, labels):
    repo.commit(TEMPLATES)
    await triage(wire(ScriptedModel(submit(labels=named("bug")))).lens(), repo.open_issue(title, body))
    assert repo.issues[1].labels == labels


@pytest.mark.parametrize(("title", "labels"), [("kjhkjh", ()), ("password", ("bug",))])
async def test_a_word_that_the_tracker_has_never_seen_is_no_evidence(wire, repo, title, labels):
    fill(repo, 120)
    issue = repo.open_issue(title, title)
    await triage(wire(ScriptedModel(submit(labels=named("bug")))).lens(), issue)
    assert repo.issues[issue.number].labels == labels


async def test_a_concern_is_raised_however_few_its_words(wire, repo):
    fill(repo, 120)
    proposal, _ = await triage(wire().lens(), repo.open_issue("XSS"))
    assert proposal.report["concern"] == "vulnerability"
