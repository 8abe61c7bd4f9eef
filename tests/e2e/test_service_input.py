"""Bad input to a `serve` process with no model, and to the commands that start and call it."""

import json
import os
import socket
import subprocess
import sys

import httpx
import pytest

from issuelens.entrypoints.cli import main
from tests.rigs.github import Simulator
from tests.rigs.server import environment_of, serving

TOKEN = "a-token-for-the-tests"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Simulator() as github:
        settings = {**github.environment(), "ISSUELENS_API_TOKEN": TOKEN}
        with serving(tmp_path_factory.mktemp("service"), settings) as server:
            yield server


@pytest.fixture
def run(monkeypatch, tmp_path, capsys):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("ISSUELENS_", "FOUNDRY_", "GITHUB_", "GH_"))]:
        monkeypatch.delenv(name)

    def run(*arguments, **settings):
        for name, value in environment_of(tmp_path, settings).items():
            monkeypatch.setenv(name, value)
        return main(arguments), *capsys.readouterr()

    return run


def test_schemathesis_finds_no_server_error(server, tmp_path):
    command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()", "run"]
    command += [f"{server.url}/schema/openapi.json", "--header", f"Authorization: Bearer {TOKEN}", "--seed", "1"]
    command += ["--checks", "not_a_server_error", "--phases", "fuzzing", "--max-examples", "20"]
    command += ["--suppress-health-check", "all"]
    done = subprocess.run(command, env=environment_of(tmp_path), cwd=tmp_path, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout[-4000:]
    assert "Tested: 7" in done.stdout
    assert "Traceback" not in server.log  # a bug after a stream has begun is no 5xx


def test_chat_asks_once_with_the_token(run, server, tmp_path):
    (tmp_path / "a.png").write_bytes(b"\x89PNG")
    arguments = ("--attach", "a.png", "Hello", "--json", "--url", f"{server.url}/responses")
    code, output, _ = run("chat", *arguments, ISSUELENS_API_TOKEN=TOKEN)

    assert (code, json.loads(output)["status"]) == (0, "completed")
    assert "@issuelens triage" in output


def test_chat_explains_each_failure(run, server, tmp_path):
    (tmp_path / "big.log").write_bytes(bytes(20 * 2**20 + 1))
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        cases = [
            (["--url", server.url], 1, "token is missing"),
            (["--url", f"http://127.0.0.1:{unused.getsockname()[1]}"], 1, "issuelens serve"),
            (["--url", "localhost:8088"], 2, "not a URL"),
            (["--url", server.url, "--attach", "gone.png"], 2, "gone.png cannot be read"),
            (["--url", server.url, "--attach", "big.log"], 2, "larger than 20 MB"),
        ]
        for arguments, expected, cause in cases:
            code, output, errors = run("chat", "Hello", *arguments)

            assert (code, output, cause in errors) == (expected, "", True), errors


def test_chat_shows_a_failed_turn_and_exits_with_1(run, server):
    code, _, errors = run("chat", "@issuelens triage acme/widgets#1", "--url", server.url, ISSUELENS_API_TOKEN=TOKEN)

    assert (code, "acme/widgets" in errors) == (1, True)


def test_serve_refuses_an_open_address_and_a_taken_port(run, server):
    taken = server.url.rpartition(":")[2]
    code, _, errors = run("serve", "--host", "0.0.0.0", "--port", taken)
    assert (code, "ISSUELENS_API_TOKEN" in errors) == (1, True)

    code, _, errors = run("serve", "--port", taken)
    assert (code, f"Cannot listen on 127.0.0.1:{taken}" in errors) == (1, True)


def test_chat_names_a_failure_that_has_no_message(run, server, monkeypatch):
    def time_out(*_, **__):
        raise httpx.ReadTimeout("")

    monkeypatch.setattr(httpx.Client, "send", time_out)
    assert "did not answer (ReadTimeout)" in str(run("chat", "Hello", "--url", server.url))
