"""Which files GitHub shows as pages, and under what title."""

import re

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
