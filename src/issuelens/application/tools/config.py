"""The tool that reads a repository's policy."""

from issuelens.application.context import Context
from issuelens.application.reading.policy import load_policy
from issuelens.application.tools.catalogue import InRepository, read_tool
from issuelens.application.tools.views import View
from issuelens.domain.policy import Capability
from issuelens.domain.team_memory.access import wiki_named_by


class GetConfig(InRepository, frozen=True):
    domain: Capability


@read_tool("issuelens-config", "Reads the repository's policy for one domain.")
async def _get_config(context: Context, arguments: GetConfig) -> View:
    policy = await load_policy(context.tracker, arguments.repository)
    instructions = await policy.instructions(arguments.domain)
    result = {
        "repository": arguments.repository,
        "domain": arguments.domain,
        "configStatus": "loaded" if policy.config_path else "absent",
        "configPath": policy.config_path,
        "source": instructions.source,
        "path": instructions.path,
        "content": instructions.content,
    }
    if arguments.domain == "team_memory":
        result["wiki_repository"] = wiki_named_by(policy.config) or arguments.repository
    return result
