"""What tests need from outside Python. A user's machine may lack it; CI may not."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
NODE_MODULES = ROOT / ".cache" / "node_modules"
_INHERITED = ("PATH", "PYTHONPATH", "LANG", "TMPDIR", "SYSTEMROOT", "COVERAGE_")


def inherited():
    """The variables that a process started by a test gets from the developer's environment."""
    kept = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)}
    return kept | {"ISSUELENS_EMBEDDING_MODEL": "off"}  # or each would download the model


def missing(what):
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing, and CI skips nothing")
    pytest.skip(f"needs {what}")


def require(program):
    return shutil.which(program) or missing(f"the program `{program}`")


def require_npm(package):
    folder = NODE_MODULES / package
    return folder if folder.exists() else missing(f"npm, which `make test` uses to fetch {package}")
