"""`issuelens init`."""

import re
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from msgspec import Struct

from issuelens.adapters.github.manifest import Manifest, manifest_for, permissions_for
from issuelens.application.reading.policy import Policy
from issuelens.application.setup.starter import starter_policy
from issuelens.application.setup.survey import first_backtest, survey
from issuelens.domain.errors import Misconfigured
from issuelens.domain.history.backtest import WriteKind
from issuelens.domain.history.findings import kinds_to_review
from issuelens.domain.policy import CONFIG_FOLDER, CONFIG_NAME, MAX_CONFIG_BYTES
from issuelens.domain.refs import REPOSITORY, parse_repository, same_name
from issuelens.domain.text.urls import checked_url
from issuelens.entrypoints.cli import UsageError
from issuelens.entrypoints.cli.checkout import checkout_at, own_source
from issuelens.entrypoints.cli.output import say, show_json
from issuelens.entrypoints.cli.progress import showing_progress
from issuelens.entrypoints.cli.shared import DEFAULTS, Common, argument
from issuelens.entrypoints.cli.workflows import Workflows
from issuelens.entrypoints.files import read_up_to
from issuelens.entrypoints.wiring.coding import load_operator

_POLICY = f"{CONFIG_FOLDER}/{CONFIG_NAME}"
_WORKFLOW = f"{CONFIG_FOLDER}/workflows/issue-loop.yml"
_HISTORY = f"{CONFIG_FOLDER}/workflows/issue-history.yml"
_FOLLOW_UP = f"{CONFIG_FOLDER}/workflows/issue-follow-up.yml"
_RUNS_THE_LOOP = re.compile(rb"""^\s*request-type:\s*["']?issue-loop""", re.MULTILINE)
_TURNS_FOLLOW_UP_ON = re.compile(rb"^follow_up:", re.MULTILINE)
_MAX_WORKFLOW_BYTES = 512 * 1024


class InitOutcome(Struct):
    repository: str
    written: list[str] = []
    kept: list[str] = []
    in_review: list[WriteKind] = []
    next_steps: list[str] = []
    manifest: Manifest | None = None


async def init(
    repository: Annotated[
        str | None, Parameter(help="The repository, as owner/repo. Default: this folder's origin.")
    ] = None,
    /,
    *,
    action: Annotated[
        str | None,
        Parameter(help="Where workflows fetch IssueLens, as owner/repo@ref. Default: where this copy came from."),
    ] = None,
    app: Annotated[
        str | None,
        Parameter(help="Your server's https address. You get a link that makes a GitHub App, and no workflows."),
    ] = None,
    wiki: Annotated[bool, Parameter(help="With --app, let the App update the wiki.")] = False,
    fixes: Annotated[bool, Parameter(help="With --app, let the App open draft pull requests.")] = False,
    delegate: Annotated[
        bool, Parameter(help="With --app, also let the App hand fixes to a worker in GitHub Actions.")
    ] = False,
    common: Common = DEFAULTS,
) -> None:
    _check_usage(action, app, for_the_app=wiki or fixes or delegate)
    here = checkout_at(Path.cwd())
    if not (name := argument(parse_repository, repository) if repository else here.origin):
        raise UsageError("This folder has no `origin` on GitHub; run it in your clone, or give OWNER/REPO.")
    async with common.wired(no_model=True) as container:
        tracker, server_url = container.tracker(), container.github_client().server_url
        if not repository:
            here.require_origin_on(server_url)
        operator = load_operator(container.settings()) if fixes else None
        found = await tracker.repository(name)
        name = found.name
        outcome = InitOutcome(name)
        if existing := _policy_in(here.root) or await Policy(tracker, name).first_of([_POLICY]):
            outcome.kept.append(existing)
        else:
            with showing_progress() as progress:
                surveyed = await survey(tracker, name)
                backtest = await first_backtest(container.ports(), found, progress)
            if _create(here.root, _POLICY, starter_policy(surveyed, backtest), outcome):
                outcome.in_review = kinds_to_review(backtest.findings if backtest else ())
    workflows = Workflows(action or own_source(), server_url)
    if app:
        delegate = delegate or bool(operator and (project := operator.project(name)) and project.actions)
        permissions = permissions_for(wiki=wiki, fixes=fixes or delegate, workflows=delegate)
        _offer_app(app, permissions, server_url, outcome)
        if fixes and not delegate:
            outcome.next_steps.append("To hand fixes to a worker in GitHub Actions, run this again with --delegate.")
    elif existing := _workflow_in(here.root):
        outcome.kept.append(existing)  # a second one would answer each issue again
        _add_follow_up(here.root, existing, workflows, outcome)
    else:
        _add_workflows(here.root, workflows, outcome)
    if outcome.written:
        outcome.next_steps.append("Commit what was written to the default branch.")
    if _HISTORY in outcome.written:
        outcome.next_steps.append('Run "IssueLens history" once from the Actions tab, or leave it to tonight.')
    if outcome.in_review:
        outcome.next_steps.append(
            f"These writes wait for your approval until a backtest supports them: {', '.join(outcome.in_review)}.\n"
            f"See what you can turn on: issuelens eval {name}"
        )
    outcome.next_steps.append(f"Check the set-up: issuelens doctor {name}")
    (show_json if common.json else _show)(outcome)


def _check_usage(action: str | None, app: str | None, *, for_the_app: bool) -> None:
    if action is not None and not re.fullmatch(rf"{REPOSITORY}@\w[\w./-]*", action, re.ASCII):
        raise UsageError("--action is not owner/repo@ref; give the repository that holds IssueLens, and a commit.")
    if app is None:
        if for_the_app:
            raise UsageError("--wiki, --fixes and --delegate choose the App's permissions; add --app URL.")
        return
    if action:
        raise UsageError("A workflow and an App would both answer each issue; give either --action or --app.")
    try:
        checked_url("--app", app)
    except Misconfigured as error:
        raise UsageError(str(error)) from None


def _policy_in(root: Path) -> str | None:
    found = (path.name for path in (root / CONFIG_FOLDER).glob("*") if same_name(path.name, CONFIG_NAME))
    return next((f"{CONFIG_FOLDER}/{name}" for name in found), None)


def _workflow_in(root: Path) -> str | None:
    for path in sorted((root / _WORKFLOW).parent.glob("*.y*ml")):
        if path.is_file() and _RUNS_THE_LOOP.search(read_up_to(path, _MAX_WORKFLOW_BYTES)):
            return path.relative_to(root).as_posix()
    return None


def _add_workflows(root: Path, workflows: Workflows, outcome: InitOutcome) -> None:
    if not _create(root, _WORKFLOW, workflows.text_of(Path(_WORKFLOW).name), outcome):
        outcome.next_steps.append(f"{_WORKFLOW} does not run IssueLens; rename it, and run this again.")
        return
    for scheduled in (_HISTORY, _FOLLOW_UP):
        _create(root, scheduled, workflows.text_of(Path(scheduled).name), outcome)
    outcome.next_steps.append(
        f"The workflows run {workflows.source}, which this repository must be able to read."
        if workflows.source
        else "In the workflows, replace OWNER and REF with where IssueLens is kept, and a commit."
    )
    if workflows.on_enterprise_server:
        outcome.next_steps.append(
            "On Enterprise Server they need a self-hosted Linux runner, and access to actions/setup-python, "
            "actions/cache and actions/upload-artifact."
        )


def _add_follow_up(root: Path, loop: str, workflows: Workflows, outcome: InitOutcome) -> None:
    """Adds the follow-up workflow to an existing set-up whose policy now has a `follow_up` section."""
    if not ((policy := _policy_in(root)) and _TURNS_FOLLOW_UP_ON.search(read_up_to(root / policy, MAX_CONFIG_BYTES))):
        return
    if _create(root, _FOLLOW_UP, workflows.text_of(Path(_FOLLOW_UP).name), outcome):
        outcome.next_steps.append(f"Check that {_FOLLOW_UP} `uses` the same commit of IssueLens as {loop}.")
        outcome.next_steps.append(f"In {loop}, make sure that `edited` is among the `types` of `issues`.")


def _offer_app(service: str, permissions: dict[str, str], github: str, outcome: InitOutcome) -> None:
    owner = outcome.repository.partition("/")[0]
    manifest = outcome.manifest = manifest_for(owner, service, permissions)
    outcome.next_steps += [
        f"Register the App, with a webhook secret. If {owner} is an organization:\n{manifest.link(github, owner)}\n"
        f"If it is your own account:\n{manifest.link(github)}",
        f"Generate its private key, and install it on {outcome.repository}.",
        "Give the server GITHUB_APP_ID, GITHUB_APP_PRIVATE_KEY_FILE, ISSUELENS_WEBHOOK_SECRET and ISSUELENS_API_TOKEN.",
    ]


def _create(root: Path, name: str, text: str, outcome: InitOutcome) -> bool:
    path = root / name
    if path.exists() or path.is_symlink():
        outcome.kept.append(name)
        return False
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
    except OSError as error:
        raise Misconfigured(f"{path} cannot be written ({error.strerror}); check its folder.") from None
    outcome.written.append(name)
    return True


def _show(outcome: InitOutcome) -> None:
    for name in outcome.written:
        say(("+ ", "green"), name)
    for name in outcome.kept:
        say(("- ", "yellow"), name, ("  is there already, and was left alone", "dim"))
    say(("\nNext:", "bold"))
    for number, step in enumerate(outcome.next_steps, 1):
        print(f"{number}. " + step.replace("\n", "\n   "))  # unwrapped, so that a link stays whole
