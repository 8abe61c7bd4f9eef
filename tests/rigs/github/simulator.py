"""The server, in a thread of this process or in a process of its own."""

import asyncio
import importlib
import multiprocessing
import pkgutil
import random
import socket
import tempfile
import threading
import traceback
from collections import Counter
from contextlib import contextmanager
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

from aiohttp import web

from issuelens.adapters.in_memory.tracker import InMemoryTracker
from tests.rigs.github import openapi, routes
from tests.rigs.github.accounts import APP_ID, Accounts, app_key_pem
from tests.rigs.github.api import answer, encoded
from tests.rigs.github.faults import Fault
from tests.rigs.github.routing import Call, Reply

_API = "/api/v3"


@dataclass(frozen=True)
class Logged:
    method: str
    path: str
    query: dict
    status: int
    """0 for a dropped connection."""
    caller: str | None
    permissions: dict | None


class Simulator:
    """`with Simulator(tracker) as github:` serves; leaving fails if any traffic departed from GitHub's description."""

    def __init__(self, tracker=None, *, validate=True, latency=0.0, seed=0):
        for module in pkgutil.iter_modules(routes.__path__):
            importlib.import_module(f"{routes.__name__}.{module.name}")
        if validate:
            openapi.description()
        self.tracker = tracker or InMemoryTracker()
        self.validate = validate
        self.latency = latency
        self.accounts = Accounts()
        self.token = self.accounts.issue("personal", "maintainer")
        self.actions_token = self.accounts.issue("actions", "github-actions[bot]")
        self.quotas = {"core": 5000, "anonymous": 60, "search": 30}
        self.used = Counter()
        self.max_tree_entries = 100_000
        self.etag_salt = b""
        """Set it to stand for a GitHub that makes its ETags some other way."""
        self.faults = []
        self.requests = []
        self.connections = set()
        self.violations = []
        self.validated = set()
        self.state = {}
        """For routes that keep something which the tracker does not."""
        self._random = random.Random(seed)
        self._folder = tempfile.TemporaryDirectory()
        self._socket = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.server_url = f"http://127.0.0.1:{self._socket.getsockname()[1]}"
        self.api_url = self.server_url + _API

    def environment(self, auth="token"):
        """The variables that point IssueLens here, as `token`, `app`, `actions` or `anonymous`."""
        key = Path(self._folder.name, "app.pem")
        if auth == "app":
            key.write_bytes(app_key_pem())
        credentials = {
            "token": {"GH_TOKEN": self.token},
            "actions": {"GH_TOKEN": self.actions_token},
            "app": {"GITHUB_APP_ID": APP_ID, "GITHUB_APP_PRIVATE_KEY_FILE": str(key)},
            "anonymous": {},
        }
        return {"GITHUB_API_URL": self.api_url, "GITHUB_SERVER_URL": self.server_url, **credentials[auth]}

    def settings(self, auth="token"):
        """The same, as keywords for `Settings`."""
        return {name.lower(): value for name, value in self.environment(auth).items()}

    def fail(self, method=".*", path="", **how):
        self.faults.append(Fault(method, path, **how))
        return self.faults[-1]

    def lift_quotas(self):
        self.quotas = dict.fromkeys(self.quotas, 10**9)

    @property
    def writes(self):
        """Requests that tried to change something."""
        harmless = ("/app/", "/api/graphql")
        return [each for each in self.requests if each.method != "GET" and not each.path.startswith(harmless)]

    def __enter__(self):
        self._loop, self._stop = asyncio.new_event_loop(), asyncio.Event()
        self._thread = threading.Thread(target=self._loop.run_until_complete, args=[self._serve()], daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *failure):
        self._loop.call_soon_threadsafe(self._stop.set)
        self._thread.join()
        self._loop.close()
        self._folder.cleanup()
        assert not self.violations, "\n".join(self.violations)

    @contextmanager
    def in_own_process(self):
        """Serves a fork of the present state. Yields `ask(name_or_function)`, which reads or changes that fork."""
        app_key_pem()  # both sides must hold the same key
        ours, theirs = multiprocessing.Pipe()
        child = multiprocessing.get_context("fork").Process(target=self._obey, args=[theirs, ours], daemon=True)
        child.start()
        theirs.close()  # so that a question which ends the child raises here, rather than waits for ever

        def ask(question):
            ours.send(attrgetter(question) if isinstance(question, str) else question)
            return ours.recv()

        try:
            yield ask
            assert not (violations := ask("violations")), "\n".join(violations)
        finally:
            child.kill()
            child.join()
            self._socket.close()
            self._folder.cleanup()

    def _obey(self, pipe, other_end):
        other_end.close()  # so that this process ends with its parent
        self.__enter__()
        while True:
            pipe.send(pipe.recv()(self))

    async def _serve(self):
        runner = web.ServerRunner(web.Server(self._receive, access_log=None), shutdown_timeout=0.01)
        await runner.setup()
        await web.SockSite(runner, self._socket).start()
        await self._stop.wait()
        await runner.cleanup()

    async def _receive(self, request):
        raw_path = request.rel_url.raw_path
        path = raw_path.removeprefix(_API)
        try:
            body = await request.content.read()
        except ConnectionResetError:  # the caller was killed
            return web.Response(status=400)
        self.connections.add(request.protocol)
        call = Call(self, request.method, path, dict(request.query), request.headers, body)
        fault = next((each for each in self.faults if each.strikes(request.method, path, self._random)), None)
        if self.latency:
            await asyncio.sleep(self.latency)
        reply = await self._answer(call, raw_path) if not fault or fault.after else None
        if fault and fault.lands_after:
            self._loop.call_later(fault.lands_after, lambda: self._loop.create_task(self._answer(call, raw_path)))
        if fault:
            await asyncio.sleep(fault.delay)
            reply = encoded(fault.reply()) if fault.status else reply or await self._answer(call, raw_path)
        dropped = fault and fault.drop
        who = (call.caller.kind, call.caller.permissions) if call.caller else (None, None)
        self.requests.append(Logged(request.method, path, call.query, 0 if dropped else reply.status, *who))
        if dropped and request.transport:
            request.transport.abort()
        return web.Response(body=reply.body, status=reply.status, headers=reply.headers)

    async def _answer(self, call, raw_path):
        try:
            return await answer(call, api=raw_path.startswith(f"{_API}/"))
        except Exception:
            self.violations.append(traceback.format_exc())
            return Reply(b"", 500)
