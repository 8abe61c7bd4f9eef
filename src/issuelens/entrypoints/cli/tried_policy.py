"""Finds the policy that `issuelens eval` tries on the past."""

from pathlib import Path

from issuelens.application.reading.policy import load_policy
from issuelens.domain.errors import Misconfigured
from issuelens.domain.policy import CONFIG_FOLDER, MAX_CONFIG_BYTES, Config, config_among, parse_config
from issuelens.entrypoints.files import read_up_to
from issuelens.ports.history import Progress
from issuelens.ports.tracker import TrackerReader


async def policy_to_try(
    file: Path | None, tracker: TrackerReader | None, repository: str, progress: Progress
) -> Config:
    """The file; else the default branch's; else, with no tracker, this folder's."""
    if file:
        return _policy_in(file)
    try:
        if tracker:
            return (await load_policy(tracker, repository)).config
        path = config_among(each.name for each in Path(CONFIG_FOLDER).glob("*"))
        return _policy_in(Path(path)) if path else Config(version=1)
    except Misconfigured as error:  # the rest of the backtest needs no policy
        progress(f"The backtest goes on without the policy. {error}")
        return Config(version=1)


def _policy_in(file: Path) -> Config:
    return parse_config(read_up_to(file, MAX_CONFIG_BYTES), str(file))
