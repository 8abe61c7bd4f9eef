"""Which reports are the same problem, and whose they are."""

import pytest

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from tests.rigs.traces import LOG_PREFIXES, TRACES, trace
from tests.rigs.triage import comments, named, propose_triage, same_as, triage

SAME = "the same problem as:\n- #1"
CRASH = "Sync crashes on resume", "SyncError: cursor is older than the last compaction of the journal"
EXTENSIONS = ("py", "js", "go", "rs", "cs", "rb", "php", "cpp", "c")
AREAS = """## Audio
- Keywords: audio
- Paths: **/audio/**
- Owners: @ana
## The rest
- Keywords: cli, main, documentation, windows
- Paths: **/cli/**, lib/**, *.md, package.json
- Owners: @bo
"""


async def said(wire, repo, issue, model=None):
    await triage(wire(model).lens(), issue)
    return "".join(comments(repo, issue))


@pytest.fixture(
    params=[{"docs/area_owners.md": AREAS}, {"CODEOWNERS": "cli/ @bo\nlib/ @bo\n*.md @bo\n*.json @bo\naudio/ @ana"}]
)
def owned(request, repo):
    paths = [f"{stem}.{each}" for stem in ("audio/volume", "cli/main") for each in EXTENSIONS]
    paths += [f"src/com/acme/{name}.{each}" for name in ("audio/volume", "cli/Main") for each in ("java", "kt")]
    repo.commit(
        dict.fromkeys([*paths, "lib/index.js", "lib/decoder.py", "package.json", "README.md"], "") | request.param
    )


@pytest.mark.parametrize("language", TRACES)
async def test_the_projects_frames_decide_whatever_the_title(wire, repo, language):
    repo.open_issue("Crash on start", trace(language), author="di")
    elsewhere = repo.open_issue("Crash on start", trace(language, "save"), author="ed")
    again = repo.open_issue(
        "It quits when I press play", f"```\n{trace(language, line=57, prefix=LOG_PREFIXES[1])}\n```"
    )

    assert "same problem" not in await said(wire, repo, elsewhere)
    assert SAME in await said(wire, repo, again)


def giving_up(cause, message, thread="main"):
    return f"{cause}\nthread '{thread}' panicked at '{message}', src/diagnostic.rs:102:9"


@pytest.mark.parametrize("message", ["cannot go on", "explicit panic", "explicit failure"])
async def test_the_place_where_a_program_gives_up_is_not_the_fault(wire, repo, message):
    cause = "error: the linker could not find the audio library"
    repo.open_issue("Nothing links", giving_up(cause, message), author="di")
    other = repo.open_issue("Odd parsing", giving_up("error: expected a semicolon after this block", message))

    assert await said(wire, repo, other) == ""
    assert SAME in await said(wire, repo, repo.open_issue("No sound", giving_up(cause, message), author="ed"))


async def test_a_panic_on_another_thread_has_no_other_cause(wire, repo):
    repo.open_issue("Nothing links", giving_up("", "the cursor is too old"), author="di")

    assert SAME in await said(wire, repo, repo.open_issue("It quits", giving_up("", "the cursor is too old", "sync")))


async def test_differing_frames_overrule_a_model(wire, repo):
    repo.open_issue("Crash", trace("go"))
    issue = repo.open_issue("Crash", trace("go", "save"))

    assert "may be related" in await said(wire, repo, issue, ScriptedModel(submit(matches=[same_as("#1")])))


async def test_only_named_kinds_are_support(wire, repo):
    repo.open_issue(*CRASH)
    claim = same_as("#1", supporting=["symptom: different", "component", "Component", "link"])

    assert "may be related" in await said(wire, repo, repo.open_issue(*CRASH), ScriptedModel(submit(matches=[claim])))


@pytest.mark.parametrize(("author", "same"), [("di", True), ("ed", False)])
async def test_the_same_author_twice(wire, repo, author, same):
    report = "Dark theme for the editor", "Please add a dark theme, since the white one hurts at night."
    repo.open_issue(*report, author="di")

    assert (SAME in await said(wire, repo, repo.open_issue(*report, author=author))) == same


@pytest.mark.parametrize("words", ["Unlike #1.", "My attempt #1 failed.", "```css\ncolor: #1\n```"])
async def test_nobody_is_told_what_they_told_us(wire, repo, words):
    repo.open_issue(*CRASH)

    assert await said(wire, repo, repo.open_issue("Dark theme", words)) == ""


@pytest.mark.parametrize("ending", ["commit", "merge", "comment", "lifecycle/rotten", "Resolution-Duplicate"])
async def test_fixed_takes_evidence(wire, repo, ending):
    repo.open_issue(*CRASH)
    if ending == "merge":
        repo.merge(repo.open_pull_request("Keep the cursor", {"a.py": ""}, body="Fixes #1").number)
    elif ending == "comment":
        repo.comment(1, "Fixed in v1.4", by="ana")
    elif ending != "commit":
        repo.label(1, ending, by="ana")
    repo.close(1, by="ana", commit="a" * 40 * (ending == "commit"))

    expected = "closed as fixed" if ending in ("commit", "merge", "comment") else "may be related"
    assert expected in await said(wire, repo, repo.open_issue(*CRASH))


async def test_an_open_original_stands_alone(wire, repo):
    repo.open_issue(*CRASH)
    repo.close(repo.open_issue(*CRASH).number, by="ana", commit="a" * 40)

    text = await said(wire, repo, repo.open_issue(*CRASH))

    assert SAME in text
    assert "- #2" not in text


async def test_no_duplicate_is_said_only_when_asked_and_true(wire, repo):
    lens, issue = wire().lens(), repo.open_issue(*CRASH)

    assert (await propose_triage(lens, issue)).answer == ""
    assert (await propose_triage(lens, issue, kinds=())).answer == "No duplicate was found."


async def test_the_owner_of_the_innermost_frame_or_the_linked_file(wire, repo, owned):
    lens = wire().lens()
    for body in [*map(trace, TRACES), "See https://github.com/acme/widgets/blob/release/1.x/audio/volume.py#L9."]:
        proposal = await propose_triage(lens, repo.open_issue("It breaks on Windows", body), kinds=["assign"])

        assert [effect.login for effect in proposal.effects] == ["ana"], body


async def test_what_is_not_the_reporters_subject_counts_for_nothing(wire, repo, owned):
    lens = wire().lens()
    for body in [
        "- [x] I have read README.md and the documentation",
        "<!-- For the cli, see cli/main.py -->",
        "- [ ] Windows\n- [ ] cli/main.py",
        "### Windows version\n\n_No response_",
        "It is in `node_modules/cli/lib/index.js`",
        "C:\\app\\node_modules\\x\\lib\\index.js:12",
        "Here is my package.json",
        "Like https://github.com/other/thing/blob/main/cli/main.py#L9",
    ]:
        assert (await propose_triage(lens, repo.open_issue("It breaks", body), kinds=["assign"])).effects == (), body


@pytest.mark.parametrize(("choice", "assigned"), [("ana", ("ana",)), ("cy", ("cy",)), ("bo", ())])
async def test_a_policy_in_a_teams_own_words(wire, tracker, repo, choice, assigned):
    others = [tracker.add_repository(f"upstream/part{number}") for number in range(9)]
    others[-1].open_issue(*CRASH)
    listed = "".join(f"- `{each.info.name}`\n" for each in others)
    repo.commit({"audio/volume.py": ""}, by="cy")
    repo.commit(
        {
            ".github/issuelens.yml": "version: 1\ninstructions:\n  assignment: {path: a.md}"
            "\n  duplicate_detection: {path: d.md}\n",
            "a.md": "Assign whoever last changed the code, or else `ana`.",
            "d.md": f"For launch/configuration problems, also search:\n{listed}",
        }
    )
    model = ScriptedModel(submit(assignees=named(choice), matches=[same_as("upstream/part8#1")]))

    proposal, _ = await triage(wire(model).lens(), repo.open_issue(CRASH[0], f"{CRASH[1]}\nin audio/volume.py"))

    assert repo.issues[1].assignees == assigned
    assert "cy: last changed audio/volume.py" in model.conversations[0].prompt
    assert (
        proposal.report["duplicates"]["duplicatesFound"],
        proposal.report["duplicates"]["repositoriesNotSearched"],
    ) == (1, [])
