import pytest
from litestar import get

from issuelens.domain.errors import Misconfigured
from issuelens.entrypoints.http.access import SIGNED
from issuelens.entrypoints.http.app import create_app
from tests.rigs.server import client_of

# `host` only tells the application where it would listen: the socket is always on loopback.
ANY = "0.0.0.0"
TOKEN = "correct-horse-battery"
PRIVATE = "/schema/openapi.json"


async def statuses(client, name, values, path=PRIVATE):
    return {(await client.get(path, headers={name: value})).status_code for value in values}


async def test_on_loopback_other_names_and_other_sites_are_refused(serve):
    client = await serve()
    foreign_hosts = ["example.test", "localhost.example.test", "127.0.0.1.example.test:80", "localhost:1@x", "[::1", ""]
    foreign_origins = ["https://example.test", "null", "http://127.0.0.1:1", ""]

    assert await statuses(client, "host", ["localhost", "LOCALHOST:8088", "127.0.0.1:9", "[::1]:8088"]) == {200}
    assert await statuses(client, "host", foreign_hosts) == await statuses(client, "origin", foreign_origins) == {403}
    assert await statuses(client, "host", foreign_hosts, "/readiness") == {403}
    assert await statuses(client, "origin", [str(client.base_url).rstrip("/")]) == {200}


@pytest.mark.parametrize("host", [ANY, "::", "192.0.2.1", "agent.example.test"])
async def test_any_other_address_needs_a_token_to_start(wire, host):
    with pytest.raises(Misconfigured, match="ISSUELENS_API_TOKEN"):
        create_app(wire(), host)


@pytest.mark.parametrize("host", ["127.0.0.1", ANY])
async def test_a_token_guards_everything_but_readiness(serve, model, host):
    client = await serve(host, issuelens_api_token=TOKEN)
    refused = await client.post("/invocations", json={"input": "Label acme/widgets#1"})

    assert (refused.status_code, refused.headers["www-authenticate"], model.calls) == (401, "Bearer", 0)
    assert await statuses(client, "authorization", ["Bearer", "Bearer x", TOKEN, f"Basic {TOKEN}", b"Bearer \xff"]) == {
        401
    }
    assert await statuses(client, "authorization", [f"Bearer {TOKEN}", f"bearer {TOKEN}"]) == {200}
    assert (await client.get("/readiness")).json() == {"status": "healthy"}


async def test_on_foundry_the_gateway_is_the_guard(serve):
    client = await serve(ANY, foundry_hosting_environment="1", foundry_agent_session_id="s1")
    response = await client.get(PRIVATE, headers={"host": "agent.example.test", "origin": "https://example.test"})

    assert (response.status_code, response.headers["x-agent-session-id"]) == (200, "s1")


async def test_a_webhook_secret_closes_the_other_routes_even_on_loopback(wire):
    @get("/hook", opt=SIGNED)
    async def hook() -> str:
        return "ok"

    app = create_app(wire(issuelens_webhook_secret="s3cret"))
    app.register(hook)
    async with client_of(app) as client:
        assert await statuses(client, "authorization", ["", "Bearer", "Bearer s3cret"]) == {401}
        assert await statuses(client, "host", ["tunnel.example.test"], "/hook") == {200}
        assert (await client.get("/readiness")).status_code == 200


async def test_the_apps_owner_is_looked_up_again_after_a_failure(serve, github, repo, caplog):
    client = await serve(issuelens_repositories="", **github.settings("app"))
    github.fail("GET", "^/app$", status=401)
    await client.service.find_repositories()
    assert (client.service.lens.options.repositories, "owner is known" in caplog.text) == ((), True)

    await client.post("/invocations", json={"input": "Label acme/widgets#1"})
    assert repo.issues[1].labels == ("bug",)


async def test_the_description_is_json_alone_and_an_unknown_route_points_to_it(serve):
    client = await serve()
    description, unknown = (await client.get(PRIVATE)).json(), await client.get("/nowhere")

    body = description["paths"]["/invocations"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert set(body["properties"]) == {"input", "attachments", "event"}
    for viewer in ("", "/swagger", "/redoc", "/elements", "/rapidoc"):
        assert "https://" not in (await client.get(f"/schema{viewer}")).text
    assert (unknown.status_code, PRIVATE in unknown.json()["error"]["message"]) == (404, True)
    assert unknown.headers["x-request-id"]
