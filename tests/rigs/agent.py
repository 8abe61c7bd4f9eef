"""A loopback stand-in for an agent that answers as a test says, and for the two token services before it."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

OIDC_TOKEN, ENTRA_TOKEN = "the-jobs-oidc-token", "the-entra-access-token"
DONE = 'event: done\ndata: {"invocation_id": "i", "session_id": "s"}\n\n'


def frame(kind, **data):
    return f"data: {json.dumps({'type': kind, 'data': data})}\n\n"


def says(text):
    return frame("assistant.message", messageId="m", content=text) + DONE


@dataclass
class Seen:
    path: str
    query: dict
    authorization: str | None
    body: str


class Agent:
    def __init__(self):
        self.stream, self.status, self.headers = says("Done."), 200, {}
        self.response_stream = ""
        self.entra = (200, {"access_token": ENTRA_TOKEN})
        self.seen = []
        self.sandboxes = set()
        """As on Foundry: one for each session that the query names, and a new one for a call that names none."""
        self.session_status = None
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.rig = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        self.inputs = {"agent-url": f"{self.url}/invocations", "agent-token": "the-agents-token"}
        self.azure_environment = {
            "ACTIONS_ID_TOKEN_REQUEST_URL": f"{self.url}/oidc?api-version=2.0",
            "ACTIONS_ID_TOKEN_REQUEST_TOKEN": "the-runners-key",
            "AZURE_AUTHORITY_HOST": self.url,
        }

    @property
    def requests(self):
        return [json.loads(each.body)["input"] for each in self.seen if each.path.endswith("/invocations")]

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *failure):
        self._http.shutdown()
        self._http.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        rig, url = self.server.rig, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        rig.seen.append(Seen(url.path, parse_qs(url.query), self.headers.get("authorization"), body))
        if url.path == "/oidc":
            self._send(200, json.dumps({"value": OIDC_TOKEN}))
        elif url.path.endswith("/token"):
            self._send(rig.entra[0], json.dumps(rig.entra[1]))
        elif url.path.endswith("/endpoint/sessions"):
            version = json.loads(body)["version_indicator"]["agent_version"]
            self._send(rig.session_status or 201, json.dumps({"agent_session_id": f"session-of-{version}"}))
        elif url.path.endswith("/responses"):
            self._send(200, rig.response_stream, {"content-type": "text/event-stream"})
        elif (session := parse_qs(url.query).get("agent_session_id")) and rig.session_status:
            self._send(rig.session_status, "{}")
        else:
            rig.sandboxes.add(session[0] if session else len(rig.seen))
            self._send(rig.status, rig.stream, {"content-type": "text/event-stream", **rig.headers})

    do_GET = do_POST

    def _send(self, status, text, headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
