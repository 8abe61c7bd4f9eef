"""Which pictures of an issue may be fetched, and from where."""

import html
import re
from collections.abc import Iterator

from issuelens.domain.text.markdown import parse

MAX_IMAGES = 5
MAX_IMAGE_BYTES = 5 * 1024 * 1024
MAX_TOTAL_BYTES = 15 * 1024 * 1024

_MAYBE_IMAGE = re.compile(r"!\[|<img", re.IGNORECASE)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_IMG = re.compile(r"""<img\b[^<>]*?\ssrc\s*=\s*["']?([^\s"'<>]+)""", re.IGNORECASE)
# Whole addresses, so that a port, a user name or a `..` cannot pass.
_UPLOAD = re.compile(
    r"https://(?:github\.com/user-attachments/assets/[\w-]+(?:\?[!-~]*)?"
    r"|(?:private-)?user-images\.githubusercontent\.com/[!-~]+)",
    re.ASCII,
)
_STORAGE = re.compile(
    r"https://(?:objects\.githubusercontent\.com|github-production-user-asset-[0-9a-f]+\.s3\.amazonaws\.com)/[!-~]+"
)
_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF.{4}WEBP",
}


def image_urls(body: str) -> list[str]:
    """Those that a reader would see: not the ones in code or in a template's comments."""
    return list(dict.fromkeys(_sources(body))) if _MAYBE_IMAGE.search(body) else []


def is_upload(url: str) -> bool:
    """Whether it is where GitHub keeps what people attach. Nothing else is asked, or shown a token."""
    return bool(_UPLOAD.fullmatch(url))


def is_storage(url: str) -> bool:
    """Whether an upload may redirect there."""
    return bool(_STORAGE.fullmatch(url))


def media_type_of(data: bytes) -> str | None:
    return next((name for name, start in _SIGNATURES.items() if re.match(start, data, re.DOTALL)), None)


def _sources(body: str) -> Iterator[str]:
    for node in parse(body).find("image", "html", "html_block"):
        if node.kind == "image":
            yield node.url
        else:
            yield from map(html.unescape, _IMG.findall(_COMMENT.sub("", node.text)))
