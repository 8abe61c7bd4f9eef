"""The ZIP that `azd` would upload, and its `main.py` running on loopback."""

import shutil
import sys
from contextlib import contextmanager
from zipfile import ZipFile

from pathspec import GitIgnoreSpec

from issuelens.adapters.in_memory.model import submit
from issuelens.entrypoints.deployment.smoke import WORD
from tests.rigs.programs import ROOT
from tests.rigs.server import started

IGNORED = GitIgnoreSpec.from_lines((ROOT / ".agentignore").read_text().splitlines())
HEALTHY = submit(reply=WORD)


def unpacked_zip(folder):
    candidates = [*ROOT.iterdir(), *(ROOT / "agents").rglob("*"), *(ROOT / "src").rglob("*")]
    with ZipFile(folder / "agent.zip", "w") as archive:
        for path in candidates:
            if path.is_file() and not IGNORED.match_file(name := path.relative_to(ROOT)):
                archive.write(path, name)
    shutil.unpack_archive(folder / "agent.zip", folder / "app")
    return folder / "app"


@contextmanager
def hosted(app, home, settings):
    """As on Foundry, but for the address. The package comes from the ZIP, and its dependencies from this Python."""
    home.mkdir()
    foundry = {"FOUNDRY_HOSTING_ENVIRONMENT": "test", "PORT": "0", "ISSUELENS_HOME": "", "PYTHONPATH": str(app / "src")}
    with started([sys.executable, app / "main.py", "--host", "127.0.0.1"], home, foundry | settings) as server:
        yield server
