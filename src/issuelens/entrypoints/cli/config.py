"""`issuelens config check`."""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, get_args

from cyclopts import App, Parameter

from issuelens.application.setup.limits import has_names, limits_naming_nothing, malformed_names
from issuelens.domain.errors import IssueLensError, Misconfigured
from issuelens.domain.policy import (
    CONFIG_FOLDER,
    CONFIG_NAME,
    LEGACY_PATHS,
    MAX_CONFIG_BYTES,
    MAX_INSTRUCTION_BYTES,
    Capability,
    Config,
    config_among,
    parse_config,
)
from issuelens.domain.refs import parse_repository
from issuelens.domain.text.strict_yaml import decode_text
from issuelens.domain.triage.owner_files import parse_area_owners
from issuelens.entrypoints.cli import PLAIN_FLAGS
from issuelens.entrypoints.cli.checkout import checkout_at
from issuelens.entrypoints.cli.output import say, show_json
from issuelens.entrypoints.cli.shared import DEFAULTS, Common, argument
from issuelens.entrypoints.files import read_up_to

app = App(name="config", default_parameter=PLAIN_FLAGS)


@app.command
async def check(
    file: Annotated[
        Path | None, Parameter(help="The policy file. Default: .github/issuelens.yml in this folder.")
    ] = None,
    /,
    *,
    repository: Annotated[
        str, Parameter(help="Check its labels and people against this owner/repo. Default: the checkout's origin.")
    ] = "",
    common: Common = DEFAULTS,
) -> int:
    """Check a policy file and, if it is in a .github folder, the instruction files that it names."""
    config, warnings = None, []
    repository = repository and argument(parse_repository, repository)
    try:
        if not (file := file or find_policy()):
            raise Misconfigured(
                f"There is no {CONFIG_FOLDER}/{CONFIG_NAME} here; give a file, or run `issuelens init`."
            )
        config = read_policy(file)
        problems = _instruction_problems(config, file)
        warnings = [*await _warnings(config, file, repository, common), *_unread_owners(config, file)]
    except Misconfigured as error:
        problems = [str(error)]
    if common.json:
        show_json({"valid": not problems, "problems": problems, "warnings": warnings, "config": config})
    else:
        say(("\n".join(problems), "red") if problems else (f"{file} is valid.", "green"))
        for warning in warnings:
            say((warning, "yellow"))
    return int(bool(problems))


async def _warnings(config: Config, file: Path, repository: str, common: Common) -> list[str]:
    """Unknown labels and people are only warnings, since the user may be about to create them."""
    if not has_names(config):
        return []
    folder = file.absolute().parent
    here = checkout_at(folder) if folder.name == CONFIG_FOLDER and not repository else None
    if not (name := here.origin if here else repository):
        return [*malformed_names(config), "Its labels and people were not looked up; add --repository OWNER/REPO."]
    try:
        async with common.wired(no_model=True) as container:
            if here:
                here.require_origin_on(container.github_client().server_url)
            return await limits_naming_nothing(container.tracker(), name, config)
    except IssueLensError as error:
        return [*malformed_names(config), f"Its labels and people could not be looked up in {name}. {error}"]


def _unread_owners(config: Config, file: Path) -> list[str]:
    folder, named = file.absolute().parent, config.instructions.assignment
    paths = [named.path] if named else LEGACY_PATHS["assignment"]
    for path in paths if folder.name == CONFIG_FOLDER else ():
        with suppress(Misconfigured):  # a file that policy names is already among the problems
            text = decode_text(read_up_to(folder.parent / path, MAX_INSTRUCTION_BYTES), path, MAX_INSTRUCTION_BYTES)
            return parse_area_owners(text).complaints(path)
    return []


def find_policy() -> Path | None:
    """The policy file in the working folder's `.github`."""
    path = config_among(each.name for each in Path(CONFIG_FOLDER).glob("*"))
    return Path(path) if path else None


def read_policy(file: Path) -> Config:
    return parse_config(read_up_to(file, MAX_CONFIG_BYTES), str(file))


def _instruction_problems(config: Config, file: Path) -> list[str]:
    folder = file.absolute().parent
    problems = []
    for capability in get_args(Capability) if folder.name == CONFIG_FOLDER else ():
        if instruction := getattr(config.instructions, capability):
            try:
                content = read_up_to(folder.parent / instruction.path, MAX_INSTRUCTION_BYTES)
                decode_text(content, instruction.path, MAX_INSTRUCTION_BYTES)
            except Misconfigured as error:
                problems.append(f"{capability}: {error}")
    return problems
