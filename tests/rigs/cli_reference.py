"""Writes docs/cli.md from the commands themselves: `make generated`."""

import re

from issuelens.entrypoints.cli import build_app
from tests.rigs.programs import ROOT

PATH = ROOT / "docs/cli.md"
OPENING = """# Command line

This page lists every command and its options, as `issuelens COMMAND --help` does. If you are new, start with
[the walk-through](walkthrough.md).

Results go to standard output, and progress to standard error. The exit code is 0 on success, 1 on failure, and 2 if
the command line itself is wrong. `make generated` writes this page from the code.

"""
NOISE = re.compile(r' \*\[default: (False|""|None|\(\)|\[\])\]\*|\*\*(Arguments|Parameters)\*\*:\n\n')


def reference():
    text = build_app().generate_docs()
    text = NOISE.sub("", text[text.index("## issuelens ") :])
    return OPENING + re.sub(r"(?m)^(\* .*\n)\n(?=\* )", r"\1", text).strip() + "\n"


if __name__ == "__main__":
    PATH.write_text(reference(), encoding="utf-8")
