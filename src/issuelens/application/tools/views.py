"""Results under GitHub's own field names, with only what a model needs."""

from collections.abc import Sequence
from typing import Any

from issuelens.domain.prompts import trim
from issuelens.domain.tracker.issues import Comment, Issue, User
from issuelens.domain.tracker.pull_requests import ChangedFile, PastCommit, PullRequest, PullReview, ReviewComment

View = dict[str, Any]
_TEXT_BYTES = 60_000
_PREVIEW_BYTES = 400


def share(items: Sequence[object]) -> int:
    """The text that each item may have, so that a full page fits in one result and a smaller page shows more."""
    return _TEXT_BYTES // max(len(items), 1)


def user(person: User) -> View:
    return {"login": person.login, "type": "Bot" if person.is_bot else "User"}


def issue(found: Issue, *, whole: bool = False) -> View:
    return {
        **_shared_by_issues_and_pull_requests(found, whole),
        "state_reason": found.state_reason,
        **({"type": {"name": found.type}} if found.type else {}),
        **({"milestone": {"title": found.milestone}} if found.milestone else {}),
        "author_association": found.association,
        "assignees": [{"login": login} for login in found.assignees],
        "comments": found.comment_count,
        "reactions": {"+1": found.thumbs_up},
        "closed_at": found.closed_at,
        **({"pull_request": {"html_url": found.url}} if found.is_pull_request else {}),
    }


def pull_request(pull: PullRequest, *, whole: bool = False) -> View:
    return {
        **_shared_by_issues_and_pull_requests(pull, whole),
        "draft": pull.draft,
        "base": {"ref": pull.base_ref, "sha": pull.base_sha},
        "head": {"ref": pull.head_ref, "sha": pull.head_sha},
        "merged": pull.merged_at is not None,
        "merged_at": pull.merged_at,
        "merge_commit_sha": pull.merge_commit_sha,
    }


def remarks(said: Sequence[Comment | PullReview | ReviewComment]) -> list[View]:
    def particulars(remark: Comment | PullReview | ReviewComment) -> View:
        match remark:
            case Comment():
                return {"created_at": remark.created_at, "updated_at": remark.updated_at, "html_url": remark.url}
            case PullReview():
                return {"state": remark.state, "submitted_at": remark.submitted_at}
            case ReviewComment():
                return {"path": remark.path, "line": remark.line, "created_at": remark.created_at}

    return [
        {
            "id": each.id,
            "user": user(each.author),
            "author_association": each.association,
            "body": trim(each.body, share(said)),
            **particulars(each),
        }
        for each in said
    ]


def commit(found: PastCommit, message_bytes: int = _PREVIEW_BYTES) -> View:
    return {
        "sha": found.sha,
        "commit": {"message": trim(found.message, message_bytes), "committer": {"date": found.at}},
        "author": user(found.author),
        "parents": [{"sha": sha} for sha in found.parents],
        "html_url": found.url,
    }


def files(changed: Sequence[ChangedFile], *, patches: bool) -> list[View]:
    return [
        {
            "filename": each.path,
            "status": each.status,
            "additions": each.additions,
            "deletions": each.deletions,
            **({"previous_filename": each.previous_path} if each.previous_path else {}),
            **({"patch": trim(each.patch, share(changed))} if patches and each.patch else {}),
        }
        for each in changed
    ]


def _shared_by_issues_and_pull_requests(found: Issue | PullRequest, whole: bool) -> View:
    return {
        "number": found.number,
        "title": found.title,
        "body": trim(found.body, _TEXT_BYTES if whole else _PREVIEW_BYTES),
        "state": found.state,
        "user": user(found.author),
        "labels": [{"name": name} for name in found.labels],
        "created_at": found.created_at,
        "updated_at": found.updated_at,
        "html_url": found.url,
    }
