"""Images that people attach to issues.

A private one opens only at the signed address in the rendered issue, whatever token is sent. github.com keeps those on
a host of its own; here they lie at Enterprise Server's path.
"""

import re
import secrets
import uuid

from tests.rigs.github.routing import Rejected, Reply, route

_ID = r"[0-9a-f-]{36}"


def upload(github, repo, png, *, older_form=False):
    """The address that GitHub's editor puts into the issue's body."""
    asset = str(uuid.uuid4())
    github.state["upload", asset] = repo, png, secrets.token_hex(8)
    folder = f"{repo.info.name}/assets/1" if older_form else "user-attachments/assets"
    return f"{github.server_url}/{folder}/{asset}"


def body_html(github, body):
    return "".join(f'<img src="{_signed(github, asset)}" alt="">' for asset in re.findall(_ID, body))


@route("GET", "/user-attachments/assets/{asset}", api=False)
@route("GET", "/{owner}/{repo}/assets/{user_id}/{asset}", api=False)
async def unsigned(call):
    repo, *_ = call.github.state["upload", call.params["asset"]]
    if repo.info.visibility != "public":
        raise Rejected(404)
    return Reply(status=302, headers={"location": _signed(call.github, call.params["asset"])})


@route("GET", "/storage/user/{user_id}/files/{asset}", api=False)
async def signed(call):
    _, png, signature = call.github.state["upload", call.params["asset"]]
    if call.query.get("jwt") != signature or "authorization" in call.headers:
        raise Rejected(404)
    return Reply(png, headers={"content-type": "image/png"})


def _signed(github, asset):
    return f"{github.server_url}/storage/user/1/files/{asset}?jwt={github.state['upload', asset][2]}"
