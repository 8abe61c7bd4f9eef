import pytest

from tests.rigs.agent import Agent
from tests.rigs.runner import Runner


@pytest.fixture
def runner(github, repo, tmp_path):
    return Runner(github, repo, tmp_path, in_process=True)


@pytest.fixture
def agent():
    with Agent() as agent:
        yield agent
