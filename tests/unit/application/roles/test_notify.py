from html.parser import HTMLParser

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.adapters.in_memory.notifier import InMemoryNotifier
from issuelens.application.roles.notify.job import NotifyJob
from issuelens.application.writers.messages import email_html
from issuelens.domain.errors import InvalidInput, LimitExceeded, Misconfigured, OutcomeUnknown
from issuelens.domain.grants import Requester
from issuelens.domain.model.attachments import EarlierAnswer
from issuelens.domain.notify.layout import Group, Layout, compose
from issuelens.domain.text.addresses import addresses_in
from issuelens.domain.text.strict_yaml import InvalidFile

CONFIG = "version: 1\ninstructions:\n  notification_content:\n    path: notify.md\n"
MARKUP = st.lists(
    st.sampled_from(
        [
            *"[]()<>*_`\\!#|&\n ",
            "](https://evil.test)",
            "<img src=x>",
            "<script>",
            "![",
            "&lt;",
            "https://evil.test",
            "a",
        ]
    ),
    max_size=12,
).map("".join)


def url(number):
    return f"https://github.com/acme/widgets/issues/{number}"


def report(*findings, overall="Two need attention."):
    findings = findings or [(1, "Crash on start", "High, bug"), (2, "Slow sync", "Low")]
    listed = [
        {"issueNumber": number, "url": url(number), "title": title, "summary": title, "labels": labels}
        for number, title, labels in findings
    ]
    fields = {"title": "Critical issues", "timeFrame": "Last 24 hours", "totalIssues": 9, "overallSummary": overall}
    lists = {"criticalIssues": len(listed), "criticalIssuesSummary": listed, "allIssues": listed}
    return EarlierAnswer("raw JSON", ("acme/widgets",), fields | lists)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name == "href"]

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def notifier():
    return InMemoryNotifier()


@pytest.fixture
def notify(wire, repo, notifier):
    async def notify(words="send it", *, model=None, origin="user", operator="team@acme.test", **job):
        lens = wire(model, notifier=notifier, recipients=operator).lens()
        job = NotifyJob(**job)
        proposal = await lens.propose(job, job.grant(Requester(origin, words=words), lens.options.recipients))
        return lens, proposal, await lens.apply(proposal)

    return notify


async def test_a_report_is_mailed_to_the_operators_list_without_a_model_call(notify, notifier):
    model, run = ScriptedModel(), "https://github.com/acme/widgets/actions/runs/7"
    _, _, (receipt,) = await notify(f"send the report (run {run}).", model=model, earlier=[report()])
    (email,) = notifier.sent
    assert (email.title, email.recipients) == ("Critical issues", ("team@acme.test",))
    assert (email.time_frame, email.workflow_run_url) == ("Last 24 hours", run)
    page = Page(email.body)
    assert page.links == [url(1), url(2)]
    assert page.text.index("High priority") < page.text.index("Crash") < page.text.index("Low priority")
    assert "raw JSON" not in page.text
    assert (receipt.result, model.calls) == ({"status": "accepted", "http_status": "202"}, 0)


async def test_teams_gets_one_message_for_each_recipient(notify, notifier):
    await notify("tell A@x.test and b@x.test.", channel="teams", recipients=["a@x.test", "B@x.test"], message="Ship it")
    assert [(each.recipient, each.message) for each in notifier.sent] == [
        ("a@x.test", "Ship it"),
        ("b@x.test", "Ship it"),
    ]


@pytest.mark.parametrize("stranger", ["eve@evil.test", "ana@acme.com", "a@acme.com.au", "ana@acme.com.au;e@evil.test"])
async def test_a_stranger_is_left_out(notify, notifier, stranger):
    _, proposal, _ = await notify("mail ana@acme.com.au", recipients=["ana@acme.com.au", stranger], message="Hi")
    assert [each.recipients for each in notifier.sent] == [("ana@acme.com.au",)]
    assert [each.what for each in proposal.refusals] == [f"notify {stranger}"]


async def test_nothing_goes_out_when_all_are_strangers(notify, notifier):
    _, proposal, _ = await notify(recipients=["eve@evil.test"], message="Hi")
    assert proposal.answer.startswith("Nothing was sent") and not notifier.sent


@pytest.mark.parametrize("origin", ["event", "command"])
async def test_nothing_said_on_an_issue_sends_mail(notify, notifier, origin):
    _, proposal, _ = await notify("mail team@acme.test", origin=origin, message="Hi")
    assert proposal.refusals and not notifier.sent


async def test_the_executor_checks_the_audience_of_a_stored_proposal(wire, notifier):
    lens = wire(notifier=notifier).lens()
    job = NotifyJob(recipients=["a@x.test"], message="Hi")
    proposal = await lens.propose(job, job.grant(Requester("user", words="a@x.test")))
    altered = msgspec.structs.replace(proposal.effects[0], recipients=("eve@evil.test",))
    (receipt,) = await lens.apply(msgspec.structs.replace(proposal, effects=(altered,)))
    assert receipt.cause == "refused" and not notifier.sent


async def test_a_message_is_never_sent_twice(notify, notifier):
    lens, proposal, _ = await notify(message="Hi")
    await lens.apply(await lens.stored_proposal(proposal.run_id))
    assert len(notifier.sent) == 1


async def test_nor_is_one_in_doubt(notify, notifier):
    async def lose_the_reply(message):
        notifier.sent.append(message)
        raise OutcomeUnknown("No answer.")

    notifier.send = lose_the_reply
    lens, proposal, _ = await notify(message="Hi")
    (receipt,) = await lens.apply(proposal)
    assert (receipt.outcome, len(notifier.sent)) == ("unknown", 1)


async def test_policy_sets_title_groups_and_emphasis_but_cannot_drop_or_add_an_issue(notify, notifier, repo):
    repo.commit({".github/issuelens.yml": CONFIG, "notify.md": "Group by area."})
    groups = [{"heading": "Sync", "issues": [2, 2, 99]}, {"heading": "Empty", "issues": []}]
    model = ScriptedModel(submit(title="Widgets\r\nBcc: eve", lead="Good morning.", groups=groups, emphasise=[2]))
    await notify(model=model, channel="teams", earlier=[report()])
    (sent,) = notifier.sent
    assert "Group by area." in model.conversations[0].prompt
    assert sent.title == "Widgets Bcc: eve"
    assert sent.message.startswith("Good morning.")
    assert sent.message.partition("## ")[2].split("\n\n") == [
        "Sync",
        f"- **[#2 Slow sync]({url(2)})** (Low): Slow sync",
        "## Other",
        f"- [#1 Crash on start]({url(1)}) (High, bug): Crash on start",
    ]


async def test_with_no_model_the_layout_is_the_default_and_says_so(notify, notifier):
    _, proposal, _ = await notify(guidance="Call it Daily", earlier=[EarlierAnswer("A plan.", ("acme/widgets",))])
    assert notifier.sent[0].title == "IssueLens: acme/widgets"
    assert "default layout" in proposal.notes[0]


async def test_invalid_policy_stops_it(notify, repo):
    repo.commit({".github/issuelens.yml": CONFIG})
    with pytest.raises(InvalidFile, match=r"notify\.md"):
        await notify(earlier=[report()])


async def test_policy_can_turn_it_off(notify, notifier, repo):
    repo.commit({".github/issuelens.yml": "version: 1\nlimits:\n  disable: [notify]\n"})
    _, _, (receipt,) = await notify(earlier=[report()])
    assert receipt.cause == "refused" and not notifier.sent


async def test_secrets_are_struck_out(notify, notifier):
    token = "ghp_" + "a" * 36
    _, proposal, _ = await notify(earlier=[report((1, f"Leaked {token}", "High"))])
    assert "a" * 36 not in notifier.sent[0].body + proposal.effects[0].preview


@pytest.mark.parametrize(
    ("request_", "error", "sentence"),
    [
        ({}, InvalidInput, "nothing to send"),
        ({"message": "Hi", "operator": ""}, InvalidInput, "set RECIPIENTS"),
        ({"message": "word " * 6000, "channel": "teams"}, LimitExceeded, "24 KB"),
        ({"message": "Hi", "recipients": [f"{n}@x.test" for n in range(51)]}, LimitExceeded, "at most 50"),
    ],
)
async def test_bad_requests_get_one_sentence(notify, request_, error, sentence):
    with pytest.raises(error, match=sentence):
        await notify(**request_)


async def test_a_channel_that_is_not_set_up_names_its_setting(notify, notifier):
    notifier.channels = ("email",)
    with pytest.raises(Misconfigured, match="PERSONAL_NOTIFICATION_URL"):
        await notify(channel="teams", message="Hi")


@given(MARKUP)
def test_an_issues_title_is_only_ever_text(title):
    layout = Layout(lead=title, groups=(Group(title, (1,)),), emphasise=(1,))
    markdown = compose(layout, "", [report((1, title, title), overall=title)], "acme/widgets")
    page = Page(email_html(title, markdown))
    assert "<" not in markdown
    assert page.links == [url(1)]
    assert page.tags <= {"div", "h1", "h2", "p", "strong", "ul", "li", "a"}
    assert f"#1 {' '.join(title.split())}".strip() in page.text


@given(MARKUP)
def test_no_markdown_becomes_a_script_or_an_image(markdown):
    assert not {"img", "script"} & Page(email_html("", markdown)).tags


def test_addresses_are_found_as_people_write_them():
    text = "Mail 'A@x.test', <b.c+d@y.co.uk>; o'neil@z.test. Not @ana or a@b."
    assert addresses_in(text) == ("a@x.test", "b.c+d@y.co.uk", "o'neil@z.test")
    assert addresses_in("请发给ana@x.test谢谢") == ("ana@x.test",)
