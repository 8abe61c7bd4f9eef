"""`gh` and `az` in a sandbox. They hold a placeholder, and each request goes over a Unix socket to the host."""

import shlex
import tempfile
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

from aiohttp import web

from issuelens.adapters.sandbox.command import WRAPPERS
from issuelens.domain.errors import IssueLensError, Refused
from issuelens.domain.sandbox.requests import Request
from issuelens.ports.coding import Cli

_AZ_PORT = 3129
_MAX_BODY_BYTES = 64 * 1024
_WRAPPER = '#!/bin/bash\ntarget={target}\n{script}\nPATH=${{PATH//{folder}/}} exec {name} "$@"\n'
_SCRIPTS = {
    "gh": f"""
export GH_CONFIG_DIR=/tmp/.gh GH_TOKEN=placeholder GH_REPO=$target GH_NO_UPDATE_NOTIFIER=1 GH_TELEMETRY=0
mkdir -p $GH_CONFIG_DIR
printf 'version: 1\\nhttp_unix_socket: {WRAPPERS}/gh.socket\\n' >$GH_CONFIG_DIR/config.yml
case "$1 $2 $3" in
  "auth status "*) echo "Logged in, to read $target."; exit ;; # it would ask whose the token is
  "repo view " | "repo view -"*) set -- repo view "$target" "${{@:3}}" ;; # it would ask Git, and not GH_REPO
esac
""",
    "az": f"""
relay=http://127.0.0.1:{_AZ_PORT}/
export AZURE_CONFIG_DIR=/tmp/.az AZURE_CORE_COLLECT_TELEMETRY=0 AZURE_EXTENSION_USE_DYNAMIC_INSTALL=no
export AZURE_DEVOPS_EXT_PAT=placeholder AZURE_DEVOPS_EXT__DEFAULTS_ORGANIZATION=$relay$target
export AZURE_DEVOPS_CACHE_DIR=/tmp/.az/cache AZURE_CORE_ONLY_SHOW_ERRORS=1
[ -d /opt/az/azcliextensions ] && export AZURE_EXTENSION_DIR=/opt/az/azcliextensions
mkdir -p $AZURE_CONFIG_DIR
# It has no switch for its update check, but skips that when it finds the result of an earlier one.
echo '{{"versions": {{"core": {{"local": "0"}}}}}}' >$AZURE_CONFIG_DIR/versionCheck.json
socat TCP-LISTEN:{_AZ_PORT},bind=127.0.0.1,fork UNIX-CONNECT:{WRAPPERS}/az.socket &>/dev/null &
for _ in {{1..100}}; do (: </dev/tcp/127.0.0.1/{_AZ_PORT}) 2>/dev/null && break; sleep 0.02; done
set -- "${{@/https:\\/\\/dev.azure.com\\//$relay}}"
[ "$1" = rest ] && set -- "$@" --skip-authorization-header
""",
}


@asynccontextmanager
async def serving(clis: Sequence[Cli], parent: Path) -> AsyncIterator[list[str]]:
    """Serves `clis` during one command. Yields bubblewrap's arguments to mount their wrappers and sockets."""
    async with AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(dir=parent)))
        for cli in clis:
            own_entry = f"{WRAPPERS}:".replace("/", "\\/")
            script = _WRAPPER.format(
                target=shlex.quote(cli.target), script=_SCRIPTS[cli.name], folder=own_entry, name=cli.name
            )
            (folder / cli.name).write_text(script)
            runner = web.ServerRunner(web.Server(partial(_answer, cli), access_log=None), shutdown_timeout=0.1)
            await runner.setup()
            stack.push_async_callback(runner.cleanup)
            await web.UnixSite(runner, folder / f"{cli.name}.socket").start()
        for path in (folder, *folder.iterdir()):
            path.chmod(0o777)  # the parent is private, and the sandbox may run as another user
        yield ["--ro-bind", str(folder), WRAPPERS]


async def _answer(cli: Cli, asked: web.BaseRequest) -> web.Response:
    """Forwards one request, without any of its headers but Accept."""
    body = await asked.clone(client_max_size=_MAX_BODY_BYTES).read()
    accept = asked.headers.get("Accept", "application/json").encode("ascii", "ignore").decode()
    try:
        reply = await cli.answer(Request(asked.method, asked.raw_path, accept, body))
    except IssueLensError as error:
        return web.json_response({"message": str(error)}, status=403 if isinstance(error, Refused) else 502)
    return web.Response(status=reply.status, body=reply.text.encode(), headers=reply.headers)
