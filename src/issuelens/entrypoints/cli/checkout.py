"""What Git knows of a folder, and of the copy of IssueLens that is running."""

import re
from importlib.metadata import distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import msgspec
from dulwich.errors import NotGitRepository
from dulwich.refs import HEADREF
from dulwich.repo import Repo
from msgspec import Struct

from issuelens.domain.errors import Misconfigured
from issuelens.domain.refs import REPOSITORY

_REMOTE = re.compile(rf"(?:(?:https?|ssh)://[^/]+/|[\w.-]+@[\w.-]+:)({REPOSITORY})/?")
_HOST = re.compile(r"(?:\w+://)?(?:[^/]*@)?([\w.-]*)")


class Checkout(Struct, frozen=True):
    root: Path
    origin: str | None = None
    """As `owner/repo`."""
    commit: str | None = None
    host: str = ""

    def require_origin_on(self, server_url: str) -> None:
        """Refuses a clone from another server while the settings point at github.com.

        Otherwise a repository of the same name would be read there, with the other server's token. A host without a dot
        is taken for an SSH alias.
        """
        if server_url == "https://github.com" and "." in self.host and "github.com" not in self.host.lower():
            raise Misconfigured(
                f"This folder's origin is on {self.host}; set GITHUB_SERVER_URL to that server's address, "
                "or name the repository if it is on github.com."
            )


class _Revision(Struct):
    commit_id: str


class _Installed(Struct):
    """An installer's record of where a package came from."""

    url: str = ""
    vcs_info: _Revision | None = None


def checkout_at(folder: Path) -> Checkout:
    """The Git checkout that contains `folder`. Outside one, the result has no origin and no commit."""
    try:
        repo = Repo.discover(folder)
    except NotGitRepository:
        return Checkout(folder)
    with repo:
        remote = dict(repo.get_config().items((b"remote", b"origin"))).get(b"url", b"").decode(errors="replace")
        head = repo.refs.follow(HEADREF)[1]
        host = found[1] if (found := _HOST.match(remote)) else ""
        return Checkout(Path(repo.path), _named_by(remote), head.decode() if head else None, host)


def own_source() -> str | None:
    """`owner/repo@commit`, if IssueLens was installed from a Git address or from a clone."""
    installed = msgspec.json.decode(distribution("issuelens").read_text("direct_url.json") or "{}", type=_Installed)
    origin = commit = None
    if installed.vcs_info:
        origin, commit = _named_by(installed.url), installed.vcs_info.commit_id
    elif (folder := Path(url2pathname(urlsplit(installed.url).path))).is_absolute() and (folder / ".git").exists():
        clone = checkout_at(folder)
        origin, commit = clone.origin, clone.commit
    return f"{origin}@{commit}" if origin and commit else None


def _named_by(remote: str) -> str | None:
    found = _REMOTE.fullmatch(remote)
    return found[1].removesuffix(".git") if found else None
