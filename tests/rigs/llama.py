"""A real llama.cpp server on loopback. `.ci/run` installs it, with a model that is small enough for a test."""

import socket
import subprocess
import time
from contextlib import contextmanager, suppress

import httpx

from tests.rigs.programs import ROOT

FOLDER = ROOT / ".cache" / "llama"
SERVER = FOLDER / "bin" / "llama-server"
SMALL_MODEL = FOLDER / "SmolLM2-135M-Instruct.gguf"


@contextmanager
def serving(model=SMALL_MODEL, context_tokens=8192, threads=1):
    """The settings that select it."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [SERVER, "--model", model, "--host", "127.0.0.1", "--port", port, "--ctx-size", context_tokens]
    command += ["--parallel", 1, "--threads", threads, "--flash-attn", "on", "--seed", 1, "--offline"]
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            _wait_for(process, f"http://127.0.0.1:{port}/health")
            yield {
                "ISSUELENS_MODEL_BASE_URL": f"http://127.0.0.1:{port}/v1",
                "ISSUELENS_MODEL": model.stem,
                "ISSUELENS_MODEL_CONTEXT_TOKENS": str(context_tokens),
            }
        finally:
            process.kill()


def _wait_for(process, url):
    while process.poll() is None:
        with suppress(httpx.TransportError):
            if httpx.get(url, trust_env=False).is_success:
                return
        time.sleep(0.1)
    raise ChildProcessError(f"llama-server stopped with status {process.returncode}; run it by hand to see why.")
