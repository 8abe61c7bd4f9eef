"""Runs the real command line against the simulator."""

import io
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stderr, redirect_stdout
from unittest.mock import patch

from tests.rigs.programs import inherited


def cli_environment(github, home, auth="token", **variables):
    """A whole environment, with none of the developer's own settings in it."""
    ours = {"HOME": str(home), "ISSUELENS_HOME": str(home), "ISSUELENS_WRITES_PER_MINUTE": "0", "COLUMNS": "200"}
    ours["ISSUELENS_SETTLE_SECONDS"] = "0"
    return inherited() | ours | github.environment(auth) | variables


def run_cli(environment, *arguments):
    command = [sys.executable, "-m", "issuelens", *map(str, arguments)]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def call_cli(environment, *arguments):
    """Like `run_cli` but in this process, which saves the imports. Its thread lets async tests call it too."""
    from issuelens.entrypoints.cli import main

    with (
        patch.dict(os.environ, environment, clear=True),
        redirect_stdout(io.StringIO()) as output,
        redirect_stderr(io.StringIO()) as errors,
        ThreadPoolExecutor() as thread,
    ):
        code = thread.submit(main, list(map(str, arguments))).result()
    return subprocess.CompletedProcess(arguments, code, output.getvalue(), errors.getvalue())
