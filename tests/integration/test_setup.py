"""`init`'s policy, the App's manifest, and what Git says about a folder."""

import json
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from issuelens.adapters.github.manifest import manifest_for, permissions_for
from issuelens.application.setup.starter import Survey, starter_policy
from issuelens.application.setup.survey import survey
from issuelens.domain.errors import Misconfigured
from issuelens.domain.policy import Config, Limits, parse_config
from issuelens.entrypoints.cli import checkout
from tests.rigs.clones import clone_of


def parsed(text):
    return parse_config(text.encode(), "issuelens.yml")


def test_a_bare_repository_gets_the_defaults():
    assert parsed(starter_policy(Survey())) == Config(
        version=1, limits=Limits(review=("label", "type", "field", "assign", "comment"))
    )


async def test_the_policy_comes_from_labels_and_owners(tracker):
    files = {"area_owners.md": "## Sync\n- **Owners**: @bo", ".github/CODEOWNERS": "* @cy"}
    labels = ["bug", "won't fix", "invalidation", "good first issue", "no-triage", "lgtm"]
    repo = tracker.add_repository("acme/tools", labels=labels, files=files)
    repo.open_issue("Slow", "", assignees=("ana",))

    text = starter_policy(await survey(tracker, "acme/tools"))

    assert parsed(text).limits.never_label == ("won't fix", "good first issue")
    assert parsed(text).limits.skip_labels == ("no-triage",)
    assert all(each in text for each in ('["lgtm"]', '["bo", "ana"]', '["area_owners.md", ".github/CODEOWNERS"]'))


def test_the_commented_instructions_are_valid_once_uncommented():
    head, _, example = starter_policy(Survey()).partition("# instructions:")
    assert parsed(head + "instructions:" + example.replace("\n# ", "\n")).instructions.labeling


@given(st.lists(st.text(st.characters(codec="utf-8") | st.sampled_from("\n\x85\u2028\"'#]\\"), max_size=40)))
@example(["\xa0", "e\u0301"])
def test_no_name_becomes_a_setting(names):
    labels = [f"stale {name}" for name in names]
    text = starter_policy(Survey(labels=[*labels, *(f"lgtm {name}" for name in names)], people=names))
    assert parsed(text).limits.never_label == tuple(dict.fromkeys(labels))[:12]
    assert not parsed(text).limits.never_assign


def test_the_link_says_what_the_manifest_says():
    manifest = manifest_for("a" * 39, "https://lens.example/webhooks/github/", permissions_for())
    link = urlsplit(manifest.link("https://github.example", "acme"))
    query = parse_qs(link.query)

    assert link.path == "/organizations/acme/settings/apps/new"
    assert query["webhook_url"] == ["https://lens.example/webhooks/github"]
    assert query["events[]"] == ["issues", "issue_comment", "push"]
    assert [name for name, value in query.items() if value == ["write"]] == ["issues"]
    assert len(query["name"][0]) == 34


@pytest.mark.parametrize(
    ("remote", "origin"),
    [
        ("https://github.com/acme/widgets.git", "acme/widgets"),
        ("https://ana:secret@github.example/acme/widgets/", "acme/widgets"),
        ("git@github.com:acme/widgets.git", "acme/widgets"),
        ("ssh://git@github.com:22/acme/widgets", "acme/widgets"),
        ("/srv/acme/widgets", None),
        (None, None),
    ],
)
def test_origin_is_found_from_a_folder_within(tmp_path, remote, origin):
    (within := clone_of(tmp_path / "clone", remote) / "docs").mkdir()
    found = checkout.checkout_at(within)
    assert (found.root, found.origin) == (tmp_path / "clone", origin)


@pytest.mark.parametrize("remote", ["https://ana:secret@git.example/acme/widgets", "git@git.example:acme/widgets.git"])
def test_an_origin_on_another_server_is_not_taken_for_github_coms(tmp_path, remote):
    found = checkout.checkout_at(clone_of(tmp_path / "clone", remote))
    found.require_origin_on("https://git.example")
    with pytest.raises(Misconfigured, match=r"is on git\.example; set GITHUB_SERVER_URL"):
        found.require_origin_on("https://github.com")
    for alias in ("work", "github.com-work", "ssh.github.com"):
        checkout.checkout_at(clone_of(tmp_path / alias, f"git@{alias}:a/b")).require_origin_on("https://github.com")


def test_the_action_is_pinned_to_the_installed_commit(tmp_path, monkeypatch):
    def source(record):
        installed = SimpleNamespace(read_text=lambda _: record and json.dumps(record))
        monkeypatch.setattr(checkout, "distribution", lambda _: installed)
        return checkout.own_source()

    clone = clone_of(tmp_path / "my clone", "git@github.com:acme/lens.git")
    (within := clone / "vendored").mkdir()

    assert source({"url": "https://github.com/acme/lens", "vcs_info": {"commit_id": "abc"}}) == "acme/lens@abc"
    assert source({"url": clone.as_uri()}) == f"acme/lens@{checkout.checkout_at(clone).commit}"
    assert source({"url": within.as_uri()}) is None
    assert source(None) is None
