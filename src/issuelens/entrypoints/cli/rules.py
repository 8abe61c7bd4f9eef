"""Finds the rules that `issuelens eval` scores."""

from pathlib import Path

from issuelens.application.reading.policy import load_policy
from issuelens.domain.errors import Misconfigured
from issuelens.domain.policy import CONFIG_FOLDER, MAX_CONFIG_BYTES, config_among, parse_config
from issuelens.domain.policy_rule import Rule
from issuelens.entrypoints.files import read_up_to
from issuelens.ports.history import Progress
from issuelens.ports.tracker import TrackerReader


async def rules_to_score(
    file: Path | None, tracker: TrackerReader | None, repository: str, progress: Progress
) -> tuple[Rule, ...]:
    """Those of the file; else of the default branch; else, with no tracker, of this folder."""
    if file:
        return _rules_in(file)
    try:
        if tracker:
            return (await load_policy(tracker, repository)).config.rules
        path = config_among(each.name for each in Path(CONFIG_FOLDER).glob("*"))
        return _rules_in(Path(path)) if path else ()
    except Misconfigured as error:  # the rest of the backtest needs no policy
        progress(f"No rule is scored. {error}")
        return ()


def _rules_in(file: Path) -> tuple[Rule, ...]:
    return parse_config(read_up_to(file, MAX_CONFIG_BYTES), str(file)).rules
