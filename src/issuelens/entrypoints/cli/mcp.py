"""`issuelens mcp`, which is also the executable `issuelens-github-mcp`."""

import sys
from typing import Annotated

from cyclopts import Parameter

from issuelens.entrypoints import cli
from issuelens.entrypoints.cli.shared import Common, EnvFile, NoModel
from issuelens.entrypoints.container import opened


async def mcp(
    *,
    wiki_writer: Annotated[
        bool, Parameter(help="Offer the tools that write to the wiki, and none that write to issues.")
    ] = False,
    no_model: NoModel = False,
    env_file: EnvFile = None,
) -> None:
    from issuelens.entrypoints.mcp.server import build_server, offered, serve

    container = Common(env_file=env_file).container(no_model=no_model)
    tools = offered(issue_writes=container.settings().github_mcp_enable_writes, wiki_writer=wiki_writer)
    async with opened(container) as lens:
        await serve(build_server(lens, tools))


def main() -> int:
    return cli.main(["mcp", *sys.argv[1:]])
