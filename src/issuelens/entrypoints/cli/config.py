"""`issuelens config check`."""

from pathlib import Path
from typing import Annotated, get_args

from cyclopts import App, Parameter

from issuelens.domain.errors import Misconfigured
from issuelens.domain.policy import (
    CONFIG_FOLDER,
    CONFIG_NAME,
    MAX_CONFIG_BYTES,
    MAX_INSTRUCTION_BYTES,
    Capability,
    Config,
    config_among,
    parse_config,
)
from issuelens.domain.text.strict_yaml import decode_text
from issuelens.entrypoints.cli.output import say, show_json
from issuelens.entrypoints.files import read_up_to

app = App(name="config")


@app.command
def check(
    file: Annotated[Path | None, Parameter(help="By default, .github/issuelens.yml in this folder.")] = None,
    /,
    *,
    json: Annotated[bool, Parameter(negative="", help="Print the result as JSON.")] = False,
) -> int:
    """Check a policy file and, if it is in a .github folder, the instruction files that it names."""
    config = None
    try:
        file = file or _find()
        config = parse_config(read_up_to(file, MAX_CONFIG_BYTES), str(file))
        problems = _instruction_problems(config, file)
    except Misconfigured as error:
        problems = [str(error)]
    if json:
        show_json({"valid": not problems, "problems": problems, "config": config})
    else:
        say(("\n".join(problems), "red") if problems else (f"{file} is valid.", "green"))
    return int(bool(problems))


def _find() -> Path:
    if path := config_among(each.name for each in Path(CONFIG_FOLDER).glob("*")):
        return Path(path)
    raise Misconfigured(f"There is no {CONFIG_FOLDER}/{CONFIG_NAME} here; give a file, or run `issuelens init`.")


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
