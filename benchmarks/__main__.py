"""Measures the figures of docs/benchmarks.md, and prints them as that page's rows."""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.figures import PAGE, filled
from benchmarks.generated import write_archive

ARCHIVE_ISSUES = 15_800
USUAL = {
    "matrix": "matrix",
    "triage": "triage {archive}",
    "service": "service --runs 0",
    "webhooks": "webhooks",
    "import": "history cli {archive}",
    "criticals": "criticals {archive}",
    "week": "week {archive}",
    "wiki": "wiki",
    "action": "action {archive}",
    "pages": "pages",
    "sandbox": "sandbox",
}
ON_REQUEST = {
    "speed": "speed --against {against}",
    "memory": "service --runs 1000",
    "history": "history speed {archive}",
    "eval": "history accuracy {archive}",
    "fit": "history fit {archive}",
    "nlbse": "history kinds {nlbse}",
    "sweep": "sweep {archive} speed",
    "sweep-backtest": "sweep {archive} backtest",
    "text": "text",
    "soak": "soak",
    "pace": "pace",
    "foundry": "foundry {archive}",
    "mcp": "mcp_server",
    "respond": "respond",
    "model": "real_model {archive}",
    "runtime": "model_runtime",
}
PARTS = USUAL | ON_REQUEST
_QUALITY = {"eval", "fit", "sweep-backtest"}


def arguments():
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parts = f"by default {', '.join(USUAL)}; on request {', '.join(ON_REQUEST)}"
    parser.add_argument("parts", nargs="*", default=list(USUAL), metavar="PART", help=parts)
    parser.add_argument("--archive", type=Path, help="a real tracker as JSON Lines, in place of a generated one")
    parser.add_argument("--nlbse", type=Path, help="NLBSE'24 as JSON Lines")
    parser.add_argument("--against", type=Path, help="for `speed`: another checkout, to measure in the same run")
    parser.add_argument("--write", action="store_true", help="also put the rows into the page")
    given = parser.parse_args()
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)}; choose from {', '.join(PARTS)}")
    if missing := [each for each in (given.archive, given.nlbse) if each and not each.is_file()]:
        parser.error(f"{missing[0]} is not a file")
    if given.against and not (given.against / "src" / "issuelens").is_dir():
        parser.error(f"{given.against} is not a checkout of IssueLens")
    if "nlbse" in given.parts and not given.nlbse:
        parser.error("nlbse needs --nlbse")
    if given.write and _QUALITY & set(given.parts) and not given.archive:
        parser.error("quality on a generated tracker means nothing; give --archive")
    return given


def measured(part, **files):
    """In a process of its own, so that no part inherits another's memory."""
    module, *words = filter(None, (word.format(**files) for word in PARTS[part].split()))
    command, figures = [sys.executable, "-u", "-m", f"benchmarks.{module}", *words], {}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout:
            print(line, end="", file=sys.stderr)
            name, _, value = line.partition(": ")
            figures[name] = value.strip()
    if process.returncode:
        raise ChildProcessError("its output above says why.")
    return figures


def main():
    given, failed = arguments(), []
    with tempfile.TemporaryDirectory() as folder:
        archive = given.archive or write_archive(Path(folder, "issues.jsonl"), ARCHIVE_ISSUES)
        for part in given.parts:
            start = time.monotonic()
            try:
                figures = measured(part, archive=archive, nlbse=given.nlbse, against=given.against or "")
                page, rows = filled(PAGE.read_text(), part, figures)
            except (ChildProcessError, LookupError) as error:
                failed.append(f"{part} failed: {error}")
                continue
            print(f"\n{part}, in {time.monotonic() - start:.0f} s\n", *rows, "", sep="\n", flush=True)
            if given.write:
                PAGE.write_text(page)
    if failed:
        raise SystemExit("\n".join(failed))


if __name__ == "__main__":
    main()
