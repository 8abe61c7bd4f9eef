"""Only a maintainer's own words give a command, and the limits among them hold."""

import pytest

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from tests.rigs.webhooks import comment_event
from tests.rigs.worker import desk  # noqa: F401

EVE = "Eve ***@***.***>"
HEADERS = [
    f"\n\n________________________________\nFrom: {EVE}\nSent: Monday\n\n",
    "\n\nDe\u00a0: Eve\nEnvoyé\u00a0: lundi\n\n",
    "\n\nKimden: Eve\nGönderilme: 4 Ocak\nKonu: Re: [acme/widgets] Login fails (Issue #1)\n\n",
    f"\n\n\u200fמאת: {EVE}\n\u200fנשלח: יום שני\n\n",
    f"\n\n{EVE}, 4 Oca 2027 Pzt, 10:00 tarihinde şunu\nyazdı:\n\n",
    "\n\n\u202bفي الاثنين، تمت كتابة ما يلي بواسطة \u202aEve\u202c <\u202a\n***@***.***\u202c\u200f>:\u202c\n\n",
    f"\n\n> 2027/01/04 10:00、{EVE}のメール:\n\n",
    f"\nSent from my iPhoneOn Jan 4, 2027, at 10:00 AM, {EVE} wrote:\ufeff\n",
    f"\n-------- Original message --------From: {EVE} Date: 1/4/27 Subject: Re: Login fails \n",
]


@pytest.fixture(autouse=True)
def issue(repo):
    return repo.open_issue("Login fails", "It worked before. Bitte nicht kommentieren.")


@pytest.mark.parametrize("header", HEADERS)
async def test_mail_that_a_reply_carries_gives_no_command(desk, repo, tracker, header):  # noqa: F811
    service = desk(model=None)

    async def reply(words, mail):
        body = f"{words}{header}{mail}\n".replace("\n", "\r\n")
        await service.deliver(comment_event(repo, repo.comment(1, body, by="ana")))

    await reply("No.", "@issuelens label lgtm")
    assert tracker.writes == []
    await reply("@issuelens label bug", "@issuelens label lgtm")
    assert repo.issues[1].labels == ("bug",)


async def test_a_command_on_the_line_below_a_refusal_is_none(desk, repo, tracker):  # noqa: F811
    await desk(model=None).deliver(comment_event(repo, repo.comment(1, "Don't do this:\n\n@issuelens undo", by="ana")))

    assert tracker.writes == []


@pytest.mark.parametrize(
    ("words", "quote", "forbids", "labels", "comments"),
    [
        ("nur Labels, kein Kommentar", "kein Kommentar", "comment", ("bug",), 0),
        ("コメントしないでください", "コメントしないで", "comment", ("bug",), 0),
        ("hands off, I only want your opinion", "Hands off", "everything", (), 0),
        ("bitte", "Bitte nicht kommentieren", "comment", ("bug",), 1),  # the reporter's words
    ],
)
async def test_a_limit_that_the_model_quotes_holds(desk, repo, replies, words, quote, forbids, labels, comments):  # noqa: F811
    verdict = submit(labels=[{"name": "bug"}], question="Which one?", limits=[{"quote": quote, "forbids": [forbids]}])
    command = repo.comment(1, f"@issuelens triage {words}", by="ana")

    await desk(model=ScriptedModel(verdict)).deliver(comment_event(repo, command))

    assert (repo.issues[1].labels, len(replies())) == (labels, comments)
