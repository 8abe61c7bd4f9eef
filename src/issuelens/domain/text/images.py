"""Which pictures of an issue may be fetched, and from where."""

import html
import re
from collections.abc import Iterator
from urllib.parse import urlsplit

from issuelens.domain.text.markdown import HTML_COMMENT, parse

GITHUB = "https://github.com"
MAX_IMAGES = 5
MAX_IMAGE_BYTES = 5 * 1024 * 1024
MAX_TOTAL_BYTES = 15 * 1024 * 1024

_MAYBE_IMAGE = re.compile(r"!\[|<img", re.IGNORECASE)
_IMG = re.compile(r"""<img\b[^<>]*?\ssrc\s*=\s*["']?([^\s"'<>]+)""", re.IGNORECASE)
# Whole addresses, so that a port, a user name or a `..` cannot pass.
_UPLOAD_PATH = re.compile(
    r"/(?:user-attachments/assets|[\w-]+/(?!\.+/)[\w.-]+/assets/\d+|storage/user/\d+/files)/[\w-]+(?:\?[!-~]*)?",
    re.ASCII,
)
_IMAGE_HOST = re.compile(r"https://(?:private-)?user-images\.githubusercontent\.com/[!-~]+")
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


def is_upload(url: str, server: str = GITHUB) -> bool:
    """Whether it is where that server keeps what people attach. Nothing else is fetched."""
    if url.startswith(f"{server}/"):
        return bool(_UPLOAD_PATH.fullmatch(url, len(server)))
    return server == GITHUB and bool(_IMAGE_HOST.fullmatch(url))


def as_rendered(url: str, page: str, server: str) -> str:
    """The address that GitHub's rendering of the issue gives to this upload: a signed one, with the same id in it."""
    upload_id = urlsplit(url).path.rpartition("/")[2]
    shown = (each for each in _html_sources(page) if is_upload(each, server))
    return next((each for each in shown if upload_id in urlsplit(each).path), url)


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
            yield from _html_sources(node.text)


def _html_sources(markup: str) -> Iterator[str]:
    return map(html.unescape, _IMG.findall(HTML_COMMENT.sub("", markup)))
