"""A backtest on the terminal: the policy that it tries, what to turn on, and then the evidence."""

from pathlib import Path

from issuelens.application.reading.policy import load_policy
from issuelens.domain.errors import Misconfigured
from issuelens.domain.history.backtest import Backtest, LabelRecord
from issuelens.domain.policy import CONFIG_FOLDER, CONFIG_NAME, Config
from issuelens.domain.text.wording import counted
from issuelens.entrypoints.backtest_html import HEADINGS, METHOD, cells_of, summary_of
from issuelens.entrypoints.cli.config import find_policy, read_policy
from issuelens.entrypoints.cli.output import say
from issuelens.ports.history import Progress
from issuelens.ports.tracker import TrackerReader

_LINKS = 3


def show_backtest(backtest: Backtest) -> None:
    say((backtest.repository, "bold cyan"), f": {counted(backtest.issues, 'issue')}, replayed in time order")
    for finding in backtest.findings:
        say((f"\n{finding.title}: ", "bold"), (finding.advice, "bold green" if finding.supported else "bold yellow"))
        say("\n".join(finding.sentences), indent=2)
    say((f"\nUse these lines in {CONFIG_FOLDER}/{CONFIG_NAME}:\n", "bold"))
    say(backtest.policy)
    say((f"\n{METHOD}", "dim"))
    if backtest.labels:
        say(("\nEach label", "bold"))
    for record in backtest.labels:
        _show_record(record)
    width = max(len(measure.name) for measure in backtest.measures)
    say()
    for place, (name, value, count, baseline) in enumerate([HEADINGS, *map(cells_of, backtest.measures)]):
        say((f"{name:<{width}}  {value:>7}  {count:>6}  {baseline}", "" if place else "bold"))


def _show_record(record: LabelRecord) -> None:
    say((record.name, "cyan"), f": {summary_of(record)}", indent=2)
    for miss in record.misses[:_LINKS]:
        say((f"{miss.url}  people set {miss.actual}", "dim"), indent=4)


async def policy_to_try(
    file: Path | None, tracker: TrackerReader | None, repository: str, progress: Progress
) -> Config:
    """The policy in `file` if given, or else on the default branch. Offline, it is this folder's policy."""
    if file:
        return read_policy(file)
    try:
        if tracker:
            return (await load_policy(tracker, repository)).config
        return read_policy(path) if (path := find_policy()) else Config(version=1)
    except Misconfigured as error:  # the rest of the backtest needs no policy
        progress(f"The backtest goes on without the policy. {error}")
        return Config(version=1)
