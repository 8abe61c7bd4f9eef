"""The command line. A command's module is imported only when it runs, which keeps `--help` quick."""

import atexit
import ctypes
import gc
import os
import platform
import sys
from collections.abc import Sequence
from io import TextIOWrapper
from typing import cast

from cyclopts import App, CycloptsError, Parameter

from issuelens.domain.errors import IssueLensError

PLAIN_FLAGS = Parameter(negative="")  # or each flag, such as --apply, would also get a --no-apply
_M_ARENA_MAX = -8  # from malloc.h
_COMMANDS = {
    "demo": ("demo:demo", "Try IssueLens on a sample project. It needs no account or network."),
    "triage": ("triage:triage", "Label, assign and answer an issue, or a repository's backlog."),
    "duplicates": ("triage:duplicates", "Find the issues that report the same problem."),
    "plan": ("plan:plan", "Write an action plan and a design for an issue, or revise them."),
    "criticals": ("criticals:criticals", "Report the issues that block users, have regressed or draw much activity."),
    "attention": ("week:attention", "Say whose turn it is on each open issue, or send that as a digest."),
    "follow-up": ("backlog:follow_up", "Remind reporters who have not answered, and later propose closing."),
    "sweep": ("backlog:sweep", "Find the open issues that are duplicates, fixed or abandoned, for you to close."),
    "search": ("week:search", "Find and count issues, using GitHub's search syntax."),
    "serve": ("serve:serve", "Run the service, for GitHub's webhooks, the HTTP API, chat and the inbox."),
    "chat": ("chat:chat", "Talk to a running service."),
    "memory": ("memory:memory", "Bring the team's wiki up to date with merged pull requests."),
    "mcp": ("mcp:mcp", "Offer IssueLens's tools to editors and other agents, as an MCP server."),
    "sync": ("history:sync", "Copy a repository's issues, so that IssueLens can learn from them."),
    "import": ("history:import_", "Load issues from a file, for use with --offline."),
    "eval": ("history:evaluate", "Replay a repository's past, and show how well triage would have done."),
    "fix": ("fix:fix", "Draft a verified fix for an issue, where the operator allows it."),
    "jobs": ("jobs:app", "List the webhook jobs that the service could not finish, or retry them."),
    "inbox": ("inbox:app", "Approve, edit or reject the proposals that wait for review."),
    "runs": ("runs:runs", "List past runs, or show one."),
    "undo": ("runs:undo", "Reverse what a run changed."),
    "init": ("init:init", "Set up a repository: write its policy, and workflows or a link to make an App."),
    "doctor": ("doctor:doctor", "Check the set-up, and say how to mend it."),
    "config": ("config:app", "Check a policy file."),
}


class UsageError(Exception):
    """The command line is wrong, rather than the work."""


def build_app() -> App:
    app = App(
        name="issuelens",
        help="A maintainer's agent for GitHub issues.",
        default_parameter=PLAIN_FLAGS,
        help_format="plaintext",
        result_action="return_value",
    )
    for position, (name, (target, summary)) in enumerate(_COMMANDS.items()):
        app.command(f"{__name__}.{target}", name=name, help=summary, sort_key=position)
    return app


def _prepare_process() -> None:
    cast("TextIOWrapper", sys.stdout).reconfigure(encoding="utf-8")  # a pipe on Windows could not take a receipt's ✓
    # Most of start-up is imports, which frequent garbage collection would slow down.
    gc.set_threshold(400_000)
    atexit.register(gc.freeze)
    if platform.libc_ver()[0] == "glibc":
        # By default glibc keeps freed memory for the thread that freed it, so `issuelens import` needs a third more.
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]  # skips httpx's CLI, which is slow to load


def main(arguments: Sequence[str] | None = None) -> int:
    """0 when done, 1 when it failed, 2 for bad usage."""
    if arguments is None:
        _prepare_process()
    try:
        return int(build_app()(arguments, exit_on_error=False) or 0)
    except CycloptsError:
        return 2
    except (UsageError, IssueLensError) as error:
        print(f"issuelens: {error}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:  # as after `| head`; without this, Python would complain again when it flushes at exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
