"""`issuelens serve`."""

import sys
from typing import Annotated

from cyclopts import Parameter, validators

from issuelens.entrypoints.cli.shared import Common, EnvFile, NoModel
from issuelens.entrypoints.http import server

Host = Annotated[str | None, Parameter(help="The address to listen on. Default: 127.0.0.1, or 0.0.0.0 on Foundry.")]
Port = Annotated[
    int | None,
    Parameter(
        help="The port to listen on, or 0 for any free one. Default: PORT, or 8088.",
        validator=validators.Number(gte=0, lte=65535),
    ),
]


async def serve(*, host: Host = None, port: Port = None, no_model: NoModel = False, env_file: EnvFile = None) -> None:
    container = Common(env_file=env_file).container(no_model=no_model)
    settings = container.settings()
    host = host or ("0.0.0.0" if settings.foundry_hosting_environment else "127.0.0.1")
    await server.serve(container, host, settings.port if port is None else port, _announce)


def _announce(url: str) -> None:
    print(f"IssueLens is serving on {url}", file=sys.stderr, flush=True)
