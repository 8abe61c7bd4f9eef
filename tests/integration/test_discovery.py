import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from issuelens.adapters.in_memory.tracker import InMemoryTracker
from issuelens.application.roles.team_memory.discovery import discover_pull, discover_push
from issuelens.domain.errors import InvalidResponse, LimitExceeded, Refused
from issuelens.domain.refs import IssueRef
from issuelens.domain.team_memory.pushes import Push, PushedRepository, merged_by
from tests.rigs.wiki import merged


def push_since(repo, before, **fields):
    usual = {"repository": PushedRepository(repo.info.id, repo.info.name), "ref": "refs/heads/main"}
    return Push(**usual | {"before": before, "after": repo.branches["main"]} | fields)


def commit(repo, count=1):
    for _ in range(count):
        repo.commit({"counter": str(len(repo.commits))})
    return repo.branches["main"]


@given(st.lists(st.sampled_from(["merge", "direct", "open", "elsewhere"]), min_size=1, max_size=12), st.data())
async def test_exactly_the_merges_in_the_range_are_found_in_order(steps, data):
    tracker = InMemoryTracker()
    repo = tracker.add_repository("acme/widgets")
    repo.branches["release"] = repo.branches["main"]
    tips, pulls = [repo.branches["main"]], []
    for step in steps:
        if step in ("open", "elsewhere"):
            pull = repo.open_pull_request("Other", {"other": str(len(tips))}, base="release")
            _ = step == "elsewhere" and repo.merge(pull.number)
        pulls.append(merged(repo) if step == "merge" else None)
        tips.append(repo.branches["main"] if step == "merge" else commit(repo))
    start = data.draw(st.integers(0, len(steps) - 1))
    end = data.draw(st.integers(start + 1, len(steps)))

    found = await discover_push(tracker, push_since(repo, tips[start], after=tips[end]))
    assert found.request.pulls == tuple(filter(None, pulls[start:end]))
    assert (found.commit_count, found.tip_sha) == (end - start, tips[-1])


async def test_a_thousand_commits_fit_into_a_workflows_quota_and_one_more_is_refused(connect, github, repo):
    github.validate = False
    merged(repo)
    before, first = repo.branches["main"], merged(repo)
    commit(repo, 998)
    last = merged(repo)
    found = await discover_push(connect("actions"), push_since(repo, before))
    assert (found.request.pulls, found.commit_count, len(github.requests) < 20) == ((first, last), 1000, True)

    commit(repo)
    with pytest.raises(LimitExceeded, match="1,000 commits"):
        await discover_push(connect("actions"), push_since(repo, before))


async def test_more_merges_than_a_batch_holds_are_refused(tracker, repo):
    before = repo.branches["main"]
    for _ in range(101):
        merged(repo)
    with pytest.raises(LimitExceeded, match="100 pull requests"):
        await discover_push(tracker, push_since(repo, before))


async def test_pushes_without_a_sound_range_are_refused(tracker, repo):
    root = repo.branches["side"] = repo.branches["main"]
    side, tip = repo.commit({"side": "x"}, "side"), commit(repo)
    cases = {
        "forced": push_since(repo, root, forced=True),
        "created": push_since(repo, "0" * 40),
        "not a fast-forward": push_since(repo, side),
        "a fast-forward of": push_since(repo, tip, after=root),
        "not on the default branch": push_since(repo, root, after=side),
        "no longer the repository": push_since(repo, root, repository=PushedRepository(99, repo.info.name)),
    }
    for said, push in cases.items():
        with pytest.raises(Refused, match=said):
            await discover_push(tracker, push)


async def test_another_branch_is_none_of_our_business(tracker, repo):
    push = push_since(repo, "0" * 40, ref="refs/tags/main", forced=True)
    assert (await discover_push(tracker, push)).pulls == ()


@pytest.mark.parametrize("spoil", [lambda found: found[1:], lambda found: (found[1], *found[1:]), lambda found: ()])
async def test_a_list_with_a_gap_is_never_used(tracker, repo, monkeypatch, spoil):
    before, compare = repo.branches["main"], tracker.compare
    merged(repo), merged(repo)

    async def spoilt(*arguments, **keywords):
        whole = await compare(*arguments, **keywords)
        return replace(whole, commits=spoil(whole.commits))

    monkeypatch.setattr(tracker, "compare", spoilt)
    with pytest.raises(InvalidResponse, match="only part"):
        await discover_push(tracker, push_since(repo, before))


def test_two_merge_commits_for_one_pull_request_are_ambiguous(repo):
    shas = [merged(repo).merge_commit_sha, commit(repo)]
    pull = repo.pull_requests[1]
    with pytest.raises(InvalidResponse, match="two merge commits"):
        merged_by(shas, [pull, replace(pull, merge_commit_sha=shas[1])], repo.info)


async def test_one_pull_request_must_be_merged_into_the_default_branch(tracker, repo):
    pull = merged(repo)
    repo.branches["release"] = repo.branches["main"]
    repo.merge(repo.open_pull_request("Backport", {"a": "b"}, base="release").number)

    request = (await discover_pull(tracker, IssueRef("acme/widgets", 1))).request
    assert (request.pulls, request.is_batch) == ((pull,), False)
    with pytest.raises(Refused, match="default branch"):
        await discover_pull(tracker, IssueRef("acme/widgets", 2))
