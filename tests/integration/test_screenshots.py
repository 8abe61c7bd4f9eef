"""From an image in an issue on the simulator to the model."""

import pytest

from issuelens.adapters.in_memory.model import ScriptedModel, submit
from issuelens.entrypoints.container import Container
from issuelens.entrypoints.settings import Settings
from tests.rigs.github.routes.uploads import upload
from tests.rigs.triage import triage

PNG = b"\x89PNG\r\n\x1a\n"


@pytest.fixture
def seen_in(github, tmp_path):
    async def seen_in(repo, urls):
        issue = repo.open_issue("Broken layout", "\n".join(f"![]({url})" for url in urls))
        model = ScriptedModel(always=submit())
        settings = Settings(issuelens_home=str(tmp_path), **github.settings("app"))
        container = Container(settings=settings, model=model, wiki=None, replies_file=tmp_path / "replies.db")
        async with container.cleanup():
            await triage(container.lens(), issue)
        assert b"jwt=" not in (tmp_path / "replies.db").read_bytes()
        return [each.data for each in model.conversations[0].attachments]

    return seen_in


@pytest.mark.parametrize("visibility", ["private", "public"])
async def test_the_model_sees_uploads_of_both_forms(github, tracker, seen_in, visibility):
    repo = tracker.add_repository("acme/app", visibility=visibility)
    urls = [upload(github, repo, PNG + b"new"), upload(github, repo, PNG + b"old", older_form=True)]
    assert await seen_in(repo, urls) == [PNG + b"new", PNG + b"old"]


async def test_a_public_issue_cannot_borrow_a_private_upload(github, tracker, repo, seen_in):
    secret = upload(github, tracker.add_repository("acme/secret", visibility="private"), PNG)
    assert await seen_in(repo, [secret]) == []
