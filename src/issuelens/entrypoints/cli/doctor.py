"""`issuelens doctor`."""

from itertools import groupby
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from issuelens.domain.errors import Misconfigured
from issuelens.domain.refs import parse_repository
from issuelens.entrypoints.cli.checkout import checkout_at
from issuelens.entrypoints.cli.diagnosis import Diagnosis, Doctor
from issuelens.entrypoints.cli.output import say, show_json
from issuelens.entrypoints.cli.shared import DEFAULTS, Common, NoModel, argument
from issuelens.entrypoints.settings import listed
from issuelens.entrypoints.wiring import github

_MARKS = {"ok": ("✓", "green"), "warning": ("!", "yellow"), "failed": ("✗", "red"), "skipped": ("-", "dim")}


async def doctor(
    *repositories: Annotated[
        str, Parameter(help="Each as owner/repo. Default: those in ISSUELENS_REPOSITORIES, or this folder's origin.")
    ],
    foundry: Annotated[bool, Parameter(help="Check the settings as if IssueLens ran on Microsoft Foundry.")] = False,
    no_model: NoModel = False,
    common: Common = DEFAULTS,
) -> int:
    names = [argument(parse_repository, each) for each in repositories]
    container = common.container(no_model=no_model)
    names = names or [each for each in listed(container.settings().issuelens_repositories) if "*" not in each]
    findings = []
    if not names and (here := checkout_at(Path.cwd())).origin:
        try:
            here.require_origin_on(github.addresses(container.settings())[1])
            names = [here.origin]
        except Misconfigured as error:
            findings.append(Diagnosis("repository", "failed", str(error), here.origin))
    async with container.cleanup():
        findings += await Doctor(container, on_foundry=foundry).examine(names)
    failed = sum(each.status == "failed" for each in findings)
    if common.json:
        show_json({"healthy": not failed, "findings": findings})
    else:
        _show(findings)
        say((f"\n{failed} to mend.", "red") if failed else ("\nNothing to mend.", "green"))
    return int(bool(failed))


def _show(findings: list[Diagnosis]) -> None:
    ordered = sorted(findings, key=lambda each: bool(each.repository))
    for repository, group in groupby(ordered, key=lambda each: each.repository):
        if repository:
            say((f"\n{repository}", "bold cyan"))
        for each in group:
            mark, style = _MARKS[each.status]
            say((f"{mark} {each.check:<12}", style), each.message)
