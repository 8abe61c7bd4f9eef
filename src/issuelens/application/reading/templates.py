"""Reads a repository's issue forms and Markdown templates."""

from issuelens.application.concurrency import all_of
from issuelens.application.context import Context
from issuelens.application.reading.policy import Policy
from issuelens.domain.follow_up.forms import Template, parse_template
from issuelens.domain.policy import CONFIG_FOLDER
from issuelens.domain.refs import same_name

_NAME = "ISSUE_TEMPLATE"
_MAX_TEMPLATES = 20


async def read_templates(context: Context, repository: str, policy: Policy) -> list[Template]:
    """One that cannot be read is left out, with a note."""

    async def read(path: str) -> Template | None:
        return parse_template(await policy.text(path), path)

    paths: list[str] = await context.optional("The issue forms", _paths(context, repository, policy), [])
    return list(filter(None, await all_of(context.optional(path, read(path), None) for path in paths[:_MAX_TEMPLATES])))


async def _paths(context: Context, repository: str, policy: Policy) -> list[str]:
    beside, folder = await policy.names_in(CONFIG_FOLDER), f"{CONFIG_FOLDER}/{_NAME}"
    names = await context.tracker.folder(repository, folder) if _NAME in beside else ()
    paths = [f"{folder}/{it}" for it in names if it.endswith((".yml", ".yaml", ".md")) and not it.startswith("config.")]
    return paths + [f"{CONFIG_FOLDER}/{each}" for each in beside if same_name(each, f"{_NAME}.md")]
