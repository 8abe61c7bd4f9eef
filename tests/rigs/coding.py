"""A small project with a bug, the steps that fix it, and a web server for fetches."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec

from issuelens.adapters.in_memory.model import Call, submit
from issuelens.adapters.sandbox.workspace import Bubblewrap
from issuelens.domain.sandbox.operator import Operator
from tests.rigs.programs import missing, require

PROJECT = {
    "stats.py": "def mean(values):\n    return sum(values) // len(values)\n",
    "tests/__init__.py": "",
    "tests/test_whole.py": (
        "import unittest\nfrom stats import mean\n\n\nclass Whole(unittest.TestCase):\n"
        "    def test_mean(self):\n        self.assertEqual(mean([2, 4]), 3)\n"
    ),
    "AGENTS.md": "Name tests after the behaviour.\n",
}
NEW_TEST = PROJECT["tests/test_whole.py"].replace("Whole", "Half").replace("[2, 4]), 3", "[1, 2]), 1.5")
TEST_COMMAND = ["python3", "-m", "unittest"]


def execute(name, **given):
    return Call("execute", {"name": name, "input_json": json.dumps(given)})


def hand_in(*files, **fields):
    verdict = {"title": "Keep the fraction", "summary": "`mean` divided to a whole number."}
    files = files or ("stats.py", "tests/test_half.py")
    return submit(**{**verdict, "files": list(files), "selection": ["tests/test_half.py"], **fields})


WRITE_TEST = execute("write_file", path="tests/test_half.py", content=NEW_TEST)
MEND = execute("edit_file", path="stats.py", old="//", new="/")


def operator(project=None, **settings):
    """Keywords are the file's keys, with `_` for `-`."""
    repositories = {"acme/widgets": {"test": TEST_COMMAND, **(project or {})}}
    keys = {name.replace("_", "-"): value for name, value in settings.items()}
    return msgspec.convert({"version": 1, "repositories": repositories, **keys}, Operator)


async def bubblewrap(settings):
    require("bwrap")
    sandbox = Bubblewrap(settings)
    if problem := await sandbox.problem():
        missing(f"a working sandbox ({problem})")
    return sandbox


@contextmanager
def web_server(**pages):
    """A page is its text, or (status, headers, text). Any other path echoes the request. `.seen` lists them."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.seen.append((self.path, self.headers.get("Authorization")))
            page = pages.get(self.path[1:], f"{self.path} as {self.headers.get('Authorization')}")
            status, headers, text = (200, {}, page) if isinstance(page, str) else page
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(text.encode())}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen, server.url = [], f"http://127.0.0.1:{server.server_port}"
        server.handle_error = lambda *_: None  # a client may hang up on a long page
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
