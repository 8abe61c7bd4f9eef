import asyncio
import json
from contextlib import AsyncExitStack
from urllib.parse import urlencode

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from issuelens.adapters.github.webhooks import is_signed, read_delivery
from issuelens.adapters.in_memory.queue import InMemoryQueue
from issuelens.domain.errors import InvalidInput
from issuelens.domain.events.tasks import Task, Watch
from issuelens.entrypoints.http.app import create_app
from tests.rigs.programs import require_npm
from tests.rigs.server import client_of
from tests.rigs.webhooks import SECRET, Event, issue_event

CHANGES = dict.fromkeys(["edited", "closed", "labeled", "unlabeled", "assigned", "unassigned"], "history")
KINDS = {"opened": "event", "reopened": "event", "deleted": "forget", "transferred": "forget", **CHANGES}


@pytest.fixture
def jobs():
    return InMemoryQueue()


@pytest.fixture
def opened(repo):
    return issue_event(repo, repo.open_issue("登录失败 💥", "100% + a&b=c"))


@pytest.fixture
async def serve(wire, model, jobs):
    async with AsyncExitStack() as stack:

        async def serve(**keywords):
            settings = {"issuelens_repositories": "acme/*", "issuelens_webhook_secret": SECRET} | keywords
            container = wire(model, jobs=jobs, **settings)
            client = await stack.enter_async_context(client_of(create_app(container)))
            client.watchlist = container.watchlist()
            return client

        yield serve


@pytest.mark.parametrize("as_form", [False, True])
async def test_a_delivery_through_a_proxy_is_stored_then_handled(serve, jobs, opened, replies, as_form):
    event = Event("issues", urlencode({"payload": opened.body}).encode()) if as_form else opened
    request = event.request()
    request["headers"]["host"] = "bot.example.org"

    reply = await (await serve()).post(**request)

    assert (reply.status_code, reply.json()) == (202, {"status": "accepted", "job": next(iter(jobs.jobs))})
    async with asyncio.timeout(20):
        while not replies():
            await asyncio.sleep(0.01)


async def test_a_wrong_signature_is_refused_before_parsing(serve, jobs, opened):
    client = await serve()
    signed = opened.request()
    unsigned = {name: value for name, value in signed["headers"].items() if "signature" not in name}
    for request in (
        opened.request("another secret"),
        Event("issues", b"{not JSON").request("another secret"),
        signed | {"content": opened.body + b" "},
        signed | {"headers": unsigned},
        signed | {"headers": unsigned | {"x-hub-signature-256": "sha256=é".encode()}},
    ):
        reply = await client.post(**request)
        assert (reply.status_code, "ISSUELENS_WEBHOOK_SECRET" in reply.text) == (401, True)
    assert jobs.jobs == {}


def test_the_signature_in_githubs_documentation():
    signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    assert is_signed(b"Hello, World!", signature, "It's a Secret to Everybody")


async def test_what_is_not_ours_is_acknowledged_and_ignored(serve, tracker, repo, jobs):
    client, stranger = await serve(), tracker.add_repository("stranger/widgets")
    pull = repo.issues[repo.open_pull_request("A change", {"a.py": ""}).number]
    for event in (
        Event.of("ping", {"zen": "Keep it logically awesome."}),
        Event("an_event_of_the_future", b"not even JSON"),
        Event.of("issues", {"action": "an_action_of_the_future"}),
        issue_event(stranger, stranger.open_issue("Login fails")),
        issue_event(repo, pull),
    ):
        reply = await client.post(**event.request())
        assert (reply.status_code, reply.json()) == (202, {"status": "ignored"})
    assert jobs.jobs == {}


async def test_a_signed_payload_that_is_broken_or_too_large_says_so(serve, jobs, opened):
    client, payload = await serve(), json.loads(opened.body)
    for body, cause in (
        (b"", "not JSON"),
        (opened.body[:-9], "not JSON"),
        (b"payload=\xff", "not JSON"),
        (b'{"a":' + b"[" * 100_000, "not JSON"),
        (json.dumps(payload | {"issue": None}).encode(), "$.issue"),
        (json.dumps(payload | {"issue": payload["issue"] | {"number": 0}}).encode(), "out of range"),
        (json.dumps(payload | {"repository": {"full_name": "acme/../x"}}).encode(), "full_name"),
    ):
        reply = await client.post(**Event("issues", body).request())
        assert (reply.status_code, cause in reply.text) == (400, True)
    assert (await client.post(**Event("issues", b" " * (25 * 2**20 + 1)).request())).status_code == 413
    assert jobs.jobs == {}


async def test_without_a_secret_the_route_is_off_and_with_one_the_others_are_shut(serve, opened):
    assert (await (await serve(issuelens_webhook_secret="")).post(**opened.request(""))).status_code == 404

    client = await serve()
    assert (await client.get("/readiness")).status_code == 200
    assert (await client.post("/invocations", json={"input": "Hello"})).status_code == 401


async def test_nothing_is_ignored_while_the_apps_owner_is_unknown(serve, github, jobs, opened):
    outage = github.fail("GET", "/app$", status=403, times=10**6)
    client = await serve(issuelens_repositories="", **github.settings("app"))
    assert (await client.post(**opened.request())).status_code == 503

    outage.times = 0
    assert (await client.post(**opened.request())).json()["status"] == "accepted"


async def test_installing_the_app_starts_a_watch_and_removing_it_ends_it(serve):
    client = await serve()
    repositories = [{"full_name": name} for name in ("acme/widgets", "acme/gadgets", "stranger/widgets")]
    await client.post(**Event.of("installation", {"action": "created", "repositories": repositories}).request())
    removal = {"action": "removed", "repositories_removed": repositories[:1]}
    await client.post(**Event.of("installation_repositories", removal).request())

    assert list(await client.watchlist.seen_until()) == [Watch("acme/gadgets", "issues")]


def examples(server="api.github.com"):
    index = json.loads((require_npm("@octokit/webhooks-examples") / server / "index.json").read_bytes())
    return [(event["name"], example) for event in index for example in event["examples"]]


def expected_kind(name, payload):
    if name == "push":
        return "push" if payload["ref"] == f"refs/heads/{payload['repository']['default_branch']}" else None
    if name not in ("issues", "issue_comment") or "pull_request" in payload["issue"]:
        return None
    issue = payload["issue"]
    if payload["action"] == "edited" and issue["labels"] and payload["sender"]["login"] == issue["user"]["login"]:
        return "event"
    return (KINDS if name == "issues" else {"created": "event", "edited": "event"}).get(payload["action"])


def test_every_sample_payload_of_githubs_is_read():
    kinds = set()
    for name, payload in examples() + examples("ghes-35"):
        job = read_delivery(name, json.dumps(payload).encode()).job
        assert (job and job.kind) == expected_kind(name, payload), (name, payload.get("action"))
        if job:
            kinds.add(job.kind)
            assert msgspec.json.decode(job.task, type=Task).__struct_config__.tag == job.kind
            assert job.subject.partition("#")[0] == payload["repository"]["full_name"]
    assert kinds == {"event", "history", "forget", "push"}


@pytest.fixture(scope="module")
def ours():
    return [(name, payload) for name, payload in examples() if expected_kind(name, payload)]


@given(st.data(), st.sampled_from([None, True, -1, 10**30, "", "\0", "x" * 300, [], {}, "2020-01-01T00:00:00"]))
def test_a_payload_with_any_field_spoilt_is_read_or_refused(ours, data, spoilt):
    name, payload = ours[data.draw(st.integers(0, len(ours) - 1))]
    part = data.draw(st.sampled_from(sorted(payload)))
    inner = payload[part]
    value = inner | {data.draw(st.sampled_from(sorted(inner))): spoilt} if inner and isinstance(inner, dict) else spoilt
    try:
        job = read_delivery(name, json.dumps(payload | {part: value}).encode()).job
    except InvalidInput as error:
        assert str(error).startswith("The payload is not what GitHub sends")
    else:
        assert job is None or msgspec.json.decode(job.task, type=Task)
