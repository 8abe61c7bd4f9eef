"""Short ways to say what the team-memory tests need."""

import re
from types import SimpleNamespace

from issuelens.adapters.in_memory.model import submit
from issuelens.application.roles.team_memory.job import MemoryJob, memory_grant
from issuelens.application.roles.team_memory.maintain import maintain
from issuelens.domain.grants import Requester
from issuelens.domain.team_memory.requests import MemoryRequest, MergedPull
from issuelens.domain.team_memory.results import workflow_result

EVENT = Requester("event")


async def token(repository, write):
    return "git-token"


def merged(repo, title="Move sessions to Redis", files=None):
    files = files or {f"src/change_{len(repo.commits)}.py": "STORE = 'redis'\n"}
    pull = repo.merge(repo.open_pull_request(title, files).number)
    return MergedPull(pull.number, pull.merge_commit_sha)


def records(fact, path="Home.md", old=""):
    """A model's step that adds a fact and cites the commit that its prompt names."""

    def step(conversation):
        [sha] = re.findall(r"The commit to cite is (\w{40})", conversation.prompt)
        return submit(reason="It changes the design.", edits=[{"path": path, "old": old, "new": f"{fact} ({sha})"}])

    return step


def keep_memory_in(repo, wiki, policy="Record decisions."):
    config = f"version: 1\ninstructions:\n  team_memory:\n    path: memory.md\n    wiki_repository: {wiki}\n"
    repo.commit({".github/issuelens.yml": config, "memory.md": policy})


def memory_job(*pulls, repository="acme/widgets", guidance="", **fields):
    return MemoryJob(MemoryRequest(repository, pulls, **fields), guidance=guidance), memory_grant(EVENT, repository)


async def remember(lens, *pulls, **fields):
    return await maintained(lens, *memory_job(*pulls, **fields))


async def maintained(lens, job, grant, **keywords):
    """What `maintain` returns, and as `result`, what a workflow would be told."""
    done = await maintain(lens, job, grant, **keywords)
    return SimpleNamespace(**vars(done), result=workflow_result(job.request, done.report))
