"""The domain's values as GitHub's JSON, with every field that its description requires."""

import hashlib
import zlib
from datetime import UTC
from functools import cache

from issuelens.domain.tracker.issues import GHOST

EPOCH = "2020-01-01T00:00:00Z"
_WEB = "https://github.example"
_USER_LINKS = "avatar events followers following gists html organizations received_events repos starred subscriptions"
_REPOSITORY_LINKS = (
    "archive assignees blobs branches collaborators comments commits compare contents contributors deployments "
    "downloads events forks git_commits git_refs git_tags hooks issue_comment issue_events issues keys labels "
    "languages merges milestones notifications pulls releases stargazers statuses subscribers subscription tags "
    "teams trees clone git ssh svn"
)
_REPOSITORY_COUNTS = (
    "forks forks_count open_issues open_issues_count size stargazers_count watchers watchers_count network_count "
    "subscribers_count"
)
_REPOSITORY_FEATURES = "has_issues has_projects has_wiki has_pages has_discussions has_downloads"


def stamp(moment):
    return moment and f"{moment.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"


def links(base, names):
    return {f"{name}_url": f"{base}/{name}" for name in names.split()}


def node(number, url):
    return {"id": number, "node_id": f"N_{number}", "url": url}


def id_of(name):
    return zlib.crc32(name.encode())


def blob_sha(content):
    return hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()


@cache
def account(login):
    url = f"{_WEB}/users/{login}"
    kind = "Bot" if login.endswith("[bot]") else "User"
    details = {"login": login, "type": kind, "site_admin": False, "gravatar_id": ""}
    return node(zlib.crc32(login.encode()), url) | links(url, _USER_LINKS) | details


def _author(user):
    return None if user == GHOST else account(user.login)


class Render:
    def __init__(self, api_url, repo):
        self.repo = repo
        self.url = f"{api_url}/repos/{repo.info.name}"

    def repository(self):
        info = self.repo.info
        owner, name = info.name.split("/")
        return {
            **node(info.id, self.url),
            **links(self.url, _REPOSITORY_LINKS),
            **dict.fromkeys(_REPOSITORY_COUNTS.split(), 0),
            **dict.fromkeys(_REPOSITORY_FEATURES.split(), True),
            "homepage": info.homepage or None,
            **dict.fromkeys(("language", "mirror_url", "license")),
            **dict.fromkeys(("created_at", "updated_at", "pushed_at"), EPOCH),
            "name": name,
            "full_name": info.name,
            "owner": account(owner),
            "html_url": info.url,
            "description": info.description or None,
            "private": info.visibility != "public",
            "visibility": info.visibility,
            "default_branch": info.default_branch,
            "archived": info.archived,
            "fork": False,
            "disabled": False,
        }

    def label(self, name, description=""):
        rest = {"color": "ededed", "default": False, "archived_at": None, "archived_by": None}
        return node(zlib.crc32(name.encode()), f"{self.url}/labels") | rest | {"name": name, "description": description}

    def issue_id(self, number):
        return self.repo.info.id * 10**7 + number

    def issue_type(self, name, description=""):
        return {"id": id_of(name), "node_id": "T", "name": name, "description": description or None}

    def field_value(self, held):
        field = {"issue_field_id": held.field_id, "issue_field_name": held.field, "node_id": "V"}
        if held.option is None:
            return field | {"data_type": "text", "value": "Some text"}
        option = {"id": id_of(held.option), "name": held.option, "color": "gray"}
        return field | {"data_type": "single_select", "value": option["id"], "single_select_option": option}

    def milestone(self, title):
        return {
            **node(id_of(title), f"{self.url}/milestones/1"),
            **links(self.url, "html labels"),
            **dict.fromkeys(("creator", "description", "due_on", "closed_at")),
            **dict.fromkeys(("number", "open_issues", "closed_issues"), 1),
            **dict.fromkeys(("created_at", "updated_at"), EPOCH),
            "state": "open",
            "title": title,
        }

    def issue(self, issue):
        url = f"{self.url}/issues/{issue.number}"
        assignees = [account(login) for login in issue.assignees]
        pull = links(url, "diff html patch") | {"url": url, "merged_at": stamp(issue.merged_at)}
        api_url, parent = self.url.partition("/repos/")[0], issue.parent
        return {
            **node(self.issue_id(issue.number), url),
            **links(url, "comments events labels"),
            **(
                {"pull_request": pull}
                if issue.is_pull_request
                else {"type": issue.type and self.issue_type(issue.type)}
            ),
            "repository_url": self.url,
            "html_url": issue.url,
            "number": issue.number,
            "title": issue.title,
            "body": issue.body or None,
            "user": _author(issue.author),
            "author_association": issue.association,
            "state": issue.state,
            "state_reason": issue.state_reason,
            "locked": issue.locked,
            "labels": [self.label(name) for name in issue.labels],
            "assignee": assignees[0] if assignees else None,
            "assignees": assignees,
            "milestone": issue.milestone and self.milestone(issue.milestone),
            "parent_issue_url": parent and f"{api_url}/repos/{parent.repository}/issues/{parent.number}",
            **({"issue_field_values": [self.field_value(each) for each in issue.fields]} if issue.fields else {}),
            "comments": issue.comment_count,
            "reactions": _rollup(url, up=issue.thumbs_up),
            "created_at": stamp(issue.created_at),
            "updated_at": stamp(issue.updated_at),
            "closed_at": stamp(issue.closed_at),
        }

    def comment(self, comment):
        url = f"{self.url}/issues/comments/{comment.id}"
        return node(comment.id, url) | {
            "html_url": comment.url,
            "issue_url": f"{self.url}/issues/{comment.issue_number}",
            "user": account(comment.author.login),
            "author_association": comment.association,
            "body": comment.body,
            "reactions": _rollup(url, down=comment.thumbs_down),
            "created_at": stamp(comment.created_at),
            "updated_at": stamp(comment.updated_at),
        }

    def event(self, event):
        subject = {}
        if event.kind.endswith("labeled"):
            subject = {"label": {"name": event.subject, "color": "ededed"}}
        elif event.kind.endswith("assigned"):
            subject = {"assignee": account(event.subject)}
        elif event.kind.startswith("issue_type"):
            named = {"issue_type": event.subject, "prev_issue_type": event.previous}
            subject = {key: self.issue_type(name) for key, name in named.items() if name}
        return {
            **node(event.id, f"{self.url}/issues/events/{event.id}"),
            **dict.fromkeys(("commit_url", "performed_via_github_app")),
            "commit_id": event.commit or None,
            **subject,
            "event": event.kind,
            "actor": account(event.actor.login),
            "created_at": stamp(event.at),
        }

    def mention(self, pull):
        issue = self.issue(self.repo.issues[pull.number])
        times = dict.fromkeys(("created_at", "updated_at"), stamp(pull.created_at))
        return times | {"event": "cross-referenced", "source": {"type": "issue", "issue": issue}}

    def reaction(self, reaction):
        return {
            "id": 1,
            "node_id": "R",
            "user": _author(reaction.user),
            "content": reaction.content,
            "created_at": EPOCH,
        }

    def changed_file(self, file):
        optional = {"patch": file.patch, "previous_filename": file.previous_path}
        return {
            **links(self.url, "blob contents raw"),
            **{name: value for name, value in optional.items() if value is not None},
            "sha": None,
            "filename": file.path,
            "status": file.status,
            "additions": file.additions,
            "deletions": file.deletions,
            "changes": file.additions + file.deletions,
        }

    def commit(self, commit):
        url = f"{self.url}/commits/{commit.sha}"
        signature = {"name": commit.author.login, "email": "someone@example.com", "date": stamp(commit.at)}
        details = {"message": commit.message, "comment_count": 0, "tree": {"sha": commit.sha, "url": url}, "url": url}
        return {
            "sha": commit.sha,
            "node_id": commit.sha,
            "url": url,
            "html_url": commit.url,
            "comments_url": f"{url}/comments",
            "commit": details | {"author": signature, "committer": signature},
            "author": _author(commit.author),
            "committer": _author(commit.author),
            "parents": [{"sha": sha, "url": url} for sha in commit.parents],
        }

    def pull_request(self, pull):
        url, repository = f"{self.url}/pulls/{pull.number}", self.repository()
        related = "comments commits statuses html issue review_comments review_comment"

        def side(ref, sha, name):
            repo = repository | {"full_name": name}
            return {"label": ref, "ref": ref, "sha": sha, "repo": repo, "user": repository["owner"]}

        issue = self.issue(self.repo.issues[pull.number])
        return {
            **{name: value for name, value in issue.items() if name not in ("pull_request", "reactions")},
            **links(url, f"{related} diff patch"),
            **dict.fromkeys(("additions", "deletions", "changed_files", "commits", "review_comments"), 0),
            **dict.fromkeys(("auto_merge", "mergeable", "merged_by")),
            "_links": {name: {"href": url} for name in [*related.split(), "self"]},
            "url": url,
            "html_url": pull.url,
            "draft": pull.draft,
            "base": side(pull.base_ref, pull.base_sha, pull.repository),
            "head": side(pull.head_ref, pull.head_sha, pull.head_repository),
            "merged": pull.merged_at is not None,
            "merged_at": stamp(pull.merged_at),
            "merge_commit_sha": pull.merge_commit_sha or "f" * 40,  # GitHub's trial merge
            "mergeable_state": "unknown",
            "maintainer_can_modify": False,
        }

    def review(self, review, number):
        details = {"state": review.state, "commit_id": None, "submitted_at": stamp(review.submitted_at)}
        return self._in_review(review, number) | details

    def review_comment(self, comment, number):
        return {
            **self._in_review(comment, number),
            **dict.fromkeys(("diff_hunk", "commit_id", "original_commit_id"), ""),
            **dict.fromkeys(("created_at", "updated_at"), stamp(comment.created_at)),
            "pull_request_review_id": None,
            "path": comment.path,
            "line": comment.line,
        }

    def _in_review(self, said, number):
        url = f"{self.url}/pulls/{number}"
        return node(said.id, url) | {
            "_links": {name: {"href": url} for name in ("self", "html", "pull_request")},
            "html_url": url,
            "pull_request_url": url,
            "user": _author(said.author),
            "author_association": said.association,
            "body": said.body,
        }


def _rollup(url, up=0, down=0):
    others = dict.fromkeys(("laugh", "confused", "heart", "hooray", "eyes", "rocket"), 0)
    return {"url": f"{url}/reactions", "total_count": up + down, "+1": up, "-1": down, **others}
