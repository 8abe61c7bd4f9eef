"""A token that belongs to no user, where GraphQL does not say whose it is."""

import math

import pytest

from issuelens.domain.errors import UpstreamFailed
from issuelens.domain.tracker.issues import ACTIONS_BOT


@pytest.fixture
def port(github, connect):
    return connect(gh_token=github.accounts.issue("installation", "other-app[bot]"))


@pytest.mark.parametrize("status", [200, 403, 404])
async def test_a_refused_query_leaves_the_workflows_login(github, port, status):
    github.fail("POST", "/graphql", status=status, message="Not allowed")

    assert await port.identity() == ACTIONS_BOT


async def test_an_outage_is_not_taken_for_a_refusal(github, port):
    github.fail("POST", "/graphql", status=503, times=math.inf)

    with pytest.raises(UpstreamFailed):
        await port.identity()
