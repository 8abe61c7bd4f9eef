"""A wiki at one commit: which of its files are pages, and the ways in which reaching it fails."""

import re

from msgspec import Struct

from issuelens.domain.errors import Conflict, IssueLensError, NotFound
from issuelens.domain.tracker.code_search import blob_sha

_MARKDOWN = "md|markdown|mdown|mdwn|mkdn?"
_OTHERS = r"adoc|asc|asciidoc|creole|mediawiki|wiki|org|pod|rdoc|re?st(?:\.txt)?|textile"
_EXTENSION = re.compile(rf"\.(?:(?P<markdown>{_MARKDOWN})|{_OTHERS})\Z", re.IGNORECASE)


def is_page(path: str) -> bool:
    return bool(_EXTENSION.search(path))


def is_markdown(path: str) -> bool:
    return bool((found := _EXTENSION.search(path)) and found["markdown"])


def title_of(path: str) -> str:
    """Neither its folder nor its markup is part of a page's address, and a hyphen stands for a space."""
    return _EXTENSION.sub("", path.rpartition("/")[2]).replace("-", " ")


class WikiSnapshot(Struct, frozen=True):
    repository: str
    branch: str
    sha: str
    files: dict[str, str]
    """Each path, with the SHA of its content."""
    links: frozenset[str] = frozenset()
    """Those of `files` that are symbolic links or submodules."""

    @property
    def pages(self) -> list[str]:
        return sorted(path for path in self.files if is_page(path) and path not in self.links)

    def holds(self, path: str, text: str | None) -> bool:
        """None stands for no such file."""
        return self.files.get(path) == (None if text is None else blob_sha(text.encode()))


class WikiCommit(Struct, frozen=True):
    sha: str
    message: str


class WikiMissing(NotFound):
    def __init__(self, repository: str) -> None:
        super().__init__(
            f"{repository} has no wiki that IssueLens can see; to start one, turn on Wikis in its settings and save "
            "a first page in its Wiki tab."
        )


class WikiMoved(Conflict):
    def __init__(self, repository: str) -> None:
        super().__init__(f"The wiki of {repository} has changed since it was read; read it again and redo the edit.")


class WikiUnusable(IssueLensError):
    type = "wiki_error"


class DestinationChanged(IssueLensError):
    type = "destination_changed"


class PublishRejected(IssueLensError):
    type = "publish_rejected"
