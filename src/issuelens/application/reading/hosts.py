"""Which hosts, besides GitHub, the links that a run publishes may lead to."""

from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from typing import get_args

from issuelens.application.context import Context
from issuelens.application.reading.issue import read_issue_state
from issuelens.application.reading.people import is_maintainer
from issuelens.application.reading.policy import load_policy
from issuelens.domain.errors import IssueLensError
from issuelens.domain.policy import Capability, Limits
from issuelens.domain.refs import issues_named_in
from issuelens.domain.text.hosts import host_of, hosts_named_in, may_link
from issuelens.domain.text.markdown import links, parse
from issuelens.domain.text.quoting import read_message
from issuelens.domain.tracker.issues import Comment, Issue


async def trusted_hosts(context: Context, subject: str, addresses: Iterable[str]) -> set[str]:
    """The hosts that maintainers or policy have named. It stops reading once all of `addresses` are covered."""
    trusted = hosts_named_in(context.grant.requester.words)
    wanted = {host_of(link) for link in addresses if not may_link(link, trusted)}
    if wanted and subject:
        with suppress(IssueLensError):  # what cannot be read vouches for nothing
            async for hosts in _vouched_for(context, subject, wanted):
                trusted |= hosts
                if wanted <= trusted:
                    break
    return trusted


async def _vouched_for(context: Context, subject: str, wanted: set[str]) -> AsyncIterator[set[str]]:
    repository = await context.open(subject.partition("#")[0])
    yield {repository.host, host_of(repository.homepage) or host_of(f"https://{repository.homepage}")}
    policy = await load_policy(context.tracker, repository.name)
    if policy.config_path:
        yield hosts_named_in(await policy.text(policy.config_path))
    for domain in get_args(Capability):
        yield hosts_named_in((await policy.instructions(domain)).content)
    for issue in issues_named_in(subject):
        state = await read_issue_state(context.tracker, issue, Limits())
        ours = {each.comment.id for each in state.ours()}
        posts: list[Issue | Comment] = [state.issue, *(each for each in state.timeline.comments if each.id not in ours)]
        for post in (each for each in posts if any(host in each.body.lower() for host in wanted)):
            if await is_maintainer(context.tracker, repository.name, post.author, post.association):
                yield set(map(host_of, links(parse(read_message(post.body).words))))
