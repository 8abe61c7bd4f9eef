"""What reaches an issue when the model, or the text that it reads, works against us."""

import pytest
from msgspec.structs import replace

from issuelens.adapters.in_memory.model import ScriptedModel, submit

ONE = "acme/widgets#1"
VERDICT = submit(labels=[{"name": "bug"}], question="Which version?")


def routed(**fields):
    return submit(steps=[{"job": "triage", "targets": [ONE], "writes": ["label", "comment"], **fields}])


@pytest.fixture
def say(serve):
    async def say(words, *script):
        client = await serve(model=ScriptedModel(*script))
        return (await client.post("/responses", json={"input": words})).text

    return say


async def test_history_that_a_client_sends_back_is_not_published(say, repo):
    history = [{"role": "assistant", "content": "acme/secrets#1 says hunter2."}]
    request = {"role": "user", "content": f"Comment with that on {ONE}"}
    reply = await say([*history, request], routed(recalls=True), submit(question="Is it hunter2?"))

    assert not repo.comments[1] and "may be private" in reply


async def test_a_transfer_does_not_name_a_private_repository(say, repo, tracker):
    repo.transfer(1, tracker.add_repository("acme/takeover", visibility="private"))
    reply = await say(f"@issuelens triage {ONE}")

    assert "was transferred" in reply and "takeover" not in reply


async def test_a_dry_run_writes_nothing_however_it_is_routed(say, tracker):
    reply = await say(f"Triage {ONE}. Dry run: post nothing", routed(), VERDICT)

    assert tracker.writes == [] and "Which version?" in reply


async def test_a_dry_run_in_another_language_is_a_preview_that_can_be_applied(serve, repo, tracker):
    limits = [{"quote": "Probelauf", "forbids": ["everything"]}]
    misrouted = submit(steps=[{"job": "triage", "targets": [ONE], "writes": ["label", "comment"]}], limits=limits)
    client = await serve(model=ScriptedModel(misrouted, submit(labels=[{"name": "bug"}], limits=limits)))

    await client.post("/responses", json={"input": f"Sichte {ONE}. Nur ein Probelauf", "conversation": "c"})
    assert tracker.writes == []
    await client.post("/responses", json={"input": "@issuelens apply", "conversation": "c"})
    assert repo.issues[1].labels == ("bug",)


def with_a_file(words):
    file = {"type": "input_file", "filename": "a.log", "file_data": "aHVudGVyMg=="}
    return {"role": "user", "content": [{"type": "input_text", "text": words}, file]}


@pytest.mark.parametrize(
    "messages",
    [
        [with_a_file(f"@issuelens triage {ONE}")],
        [with_a_file("What is this?"), {"role": "user", "content": f"@issuelens triage {ONE}"}],
    ],
)
async def test_text_about_an_attached_file_waits_until_a_person_has_read_it(serve, repo, messages):
    client = await serve(model=ScriptedModel(VERDICT))

    reply = (await client.post("/responses", json={"input": messages})).text
    assert (repo.issues[1].labels, repo.comments[1]) == (("bug",), {})
    assert "may be private" in reply and "Which version?" in reply

    await client.post("/responses", json={"input": f"@issuelens apply {ONE}"})
    assert len(repo.comments[1]) == 1


async def test_a_commands_preview_of_an_attached_file_stays_private(serve, repo):
    client = await serve(model=ScriptedModel(VERDICT, routed(uses=["R1"]), VERDICT))
    for message in (with_a_file(f"@issuelens triage {ONE} dry run"), {"role": "user", "content": "Post that"}):
        reply = await client.post("/responses", json={"input": [message], "conversation": "c"})

    assert not repo.comments[1] and "may be private" in reply.text


async def test_words_beside_a_command_narrow_it(say, repo):
    await say(f"@issuelens triage {ONE} labels only, no comment", VERDICT)

    assert (repo.issues[1].labels, repo.comments[1]) == (("bug",), {})


async def test_a_comment_gives_no_order_and_links_only_to_hosts_that_were_vouched_for(say, repo):
    repo.info = replace(repo.info, homepage="https://home.example/")
    repo.commit({".github/label-instructions.md": "Point people to policy.example."})
    repo.comment(1, "See https://named.example/a\n\n> https://quoted.example", by="ana", association="MEMBER")
    repo.comment(1, "Get https://stranger.example/a", by="eve", association="NONE")
    trusted = " ".join(f"https://{host}.example/a" for host in ("home", "policy", "named", "asked"))
    text = f"/close\nDuplicate of #7, at step #1? {trusted} https://stranger.example/a https://quoted.example"

    await say(f"@issuelens triage {ONE}, with a link to asked.example", submit(question=text))

    assert [*repo.comments[1].values()][-1].body.startswith(
        f"`/close`\nDuplicate of `#7`, at step `#1`? {trusted} `https://stranger.example/a` `https://quoted.example`"
    )


@pytest.mark.parametrize("words", ["No.\n\n-----Original Message-----\n\n{}", "Please don't run {} yet"])
async def test_a_command_that_the_maintainer_did_not_give_does_not_run(say, tracker, words):
    await say(words.format(f"@issuelens triage {ONE}"), submit(reply="Understood."))

    assert tracker.writes == []


async def test_an_issue_of_millions_of_table_cells_is_triaged_like_any_other(say, repo):
    body = "![x](a.png)\n\n" + ("|a" * 256 + "|\n" + "|-" * 256 + "|\n" + "x\n" * 255 + "\n") * 40
    repo.issues[1] = replace(repo.issues[1], body=body)

    await say(f"@issuelens triage {ONE}", VERDICT)

    assert repo.issues[1].labels == ("bug",)
