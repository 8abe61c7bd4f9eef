"""Commits and pull requests, for reading."""

from tests.rigs.github.render import links
from tests.rigs.github.routes.source import resolve
from tests.rigs.github.routing import REPO, Reply, route

PULL = REPO + "/pulls/{pull_number}"
_ALL = {"per_page": 3000}


@route("GET", REPO + "/commits", "contents")
async def commits_of_the_branch(call):
    if "path" not in call.query:
        return call.paged(await call.tracker.latest_commits(call.name, limit=3000), call.render.commit)
    return call.paged(await call.tracker.commits_of_file(call.name, call.query["path"], limit=3000), call.render.commit)


@route("GET", REPO + "/commits/{ref}", "contents")
async def commit(call):
    sha = await resolve(call, call.params["ref"])
    if call.headers["accept"].endswith(".sha"):
        return Reply(sha.encode(), headers={"content-type": "application/vnd.github.sha"})
    found = await call.tracker.commit(call.name, sha, **call.paging)
    return call.render.commit(found) | {"files": [call.render.changed_file(each) for each in found.files]}


@route("GET", REPO + "/commits/{commit_sha}/pulls", "pull_requests")
async def pull_requests_of_commit(call):
    pulls = await call.tracker.pull_requests_of_commit(call.name, await resolve(call, call.params["commit_sha"]))
    return call.paged(pulls, call.render.pull_request)


@route("GET", REPO + "/compare/{basehead}", "contents")
async def compare(call):
    base, head = [await resolve(call, each, status=404) for each in call.params["basehead"].split("...", 1)]
    found, render = await call.tracker.compare(call.name, base, head, **call.paging), call.render
    return links(render.url, "html permalink diff patch") | {
        "url": render.url,
        "status": found.status,
        "base_commit": render.commit(call.repo.log[base]),
        "merge_base_commit": render.commit(call.repo.log[found.merge_base_sha]),
        "ahead_by": found.total_commits,
        "behind_by": found.behind_by,
        "total_commits": found.total_commits,
        "commits": [render.commit(each) for each in found.commits],
        "files": [render.changed_file(each) for each in found.files],
    }


@route("GET", REPO + "/pulls", "pull_requests")
async def list_pull_requests(call):
    def wanted(pull):
        head = f"{pull.head_repository.partition('/')[0]}:{pull.head_ref}"
        in_state = call.query.get("state", "open") in ("all", pull.state)
        return in_state and call.query.get("base") in (None, pull.base_ref) and call.query.get("head") in (None, head)

    sort = call.query.get("sort", "created")
    newest_first = call.query.get("direction", "desc" if sort == "created" else "asc") == "desc"
    pulls = list(filter(wanted, call.repo.pull_requests.values()))
    pulls.sort(key=lambda each: (getattr(each, f"{sort}_at"), each.number), reverse=newest_first)
    return call.paged(pulls, call.render.pull_request)


@route("GET", PULL, "pull_requests")
async def pull_request(call):
    if "diff" in call.headers.get("accept", ""):
        call.caller.require(call.repo, "contents")  # a diff is the repository's code
    return call.render.pull_request(await call.tracker.pull_request(call.ref))


@route("GET", PULL + "/files", "pull_requests")
async def files(call):
    return call.paged(await call.tracker.pull_request_files(call.ref, **_ALL), call.render.changed_file)


@route("GET", PULL + "/commits", "pull_requests")
async def commits(call):
    return call.paged(await call.tracker.pull_request_commits(call.ref, per_page=250), call.render.commit)


@route("GET", PULL + "/reviews", "pull_requests")
async def reviews(call):
    found = await call.tracker.reviews(call.ref, **_ALL)
    return call.paged(found, lambda each: call.render.review(each, call.ref.number))


@route("GET", PULL + "/comments", "pull_requests")
async def review_comments(call):
    found = await call.tracker.review_comments(call.ref, **_ALL)
    return call.paged(found, lambda each: call.render.review_comment(each, call.ref.number))


@route("GET", REPO + "/pulls/comments/{comment_id}", "pull_requests")
async def review_comment(call):
    comment_id = int(call.params["comment_id"])
    number = (await call.tracker.commented_on(call.name, comment_id, in_review=True)).number
    return call.render.review_comment(call.repo.review_comments[number][comment_id], number)
