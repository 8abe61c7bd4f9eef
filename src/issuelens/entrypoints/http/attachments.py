"""Inline attachments. The service fetches no URL and opens no path for a caller."""

import binascii
import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass

from issuelens.domain.errors import InvalidInput, LimitExceeded
from issuelens.domain.model.attachments import Attachment

MEGABYTE = 1024 * 1024
MAX_COUNT = 10
MAX_BYTES = 20 * MEGABYTE
MAX_TOTAL_BYTES = 50 * MEGABYTE
_BYTES_SNIFFED = 8000
_MEDIA_TYPE = re.compile(r"[\w.+-]{1,100}/[\w.+-]{1,100}", re.ASCII)
_DATA_URL = re.compile(r"data:(?P<media_type>[^,]{0,300});base64,", re.IGNORECASE)


@dataclass(frozen=True)
class Encoded:
    name: str
    media_type: str
    base64: str


def from_data_url(name: str, url: str) -> Encoded:
    if not (header := _DATA_URL.match(url)):
        raise not_inline(name)
    return Encoded(name, header["media_type"], url[header.end() :])


def not_inline(name: str) -> InvalidInput:
    return InvalidInput(
        f"{name} is not inline, and URLs, paths and file ids are not fetched; send its bytes as base64."
    )


def check_sizes(sizes: Sequence[tuple[str, int]]) -> None:
    if len(sizes) > MAX_COUNT:
        raise LimitExceeded(f"There are {len(sizes)} attachments; send at most {MAX_COUNT}.")
    for name, size in sizes:
        if size > MAX_BYTES:
            raise LimitExceeded(f"{name} is larger than {MAX_BYTES // MEGABYTE} MB; send a smaller file.")
    if sum(size for _, size in sizes) > MAX_TOTAL_BYTES:
        raise LimitExceeded(f"The attachments are larger than {MAX_TOTAL_BYTES // MEGABYTE} MB together; send fewer.")


def decoded(encoded: Sequence[Encoded]) -> list[Attachment]:
    # The `base64` program breaks its lines.
    texts = [each.base64.replace("\r", "").replace("\n", "") for each in encoded]
    pairs = list(zip(encoded, texts, strict=True))
    check_sizes([(each.name, len(text) * 3 // 4 - text[-2:].count("=")) for each, text in pairs])
    return [_attachment(each.name, _media_type(each), _bytes(each.name, text)) for each, text in pairs]


def _attachment(name: str, media_type: str, data: bytes) -> Attachment:
    """Logs, settings and source files come under all sorts of types. Like Git, take for text what has no NUL."""
    is_text = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" not in data[:_BYTES_SNIFFED]
    is_known = media_type.startswith(("image/", "text/")) or media_type in ("application/json", "application/pdf")
    return Attachment(name, "text/plain" if is_text and not is_known else media_type, data)


def _media_type(encoded: Encoded) -> str:
    media_type = encoded.media_type.partition(";")[0].strip().lower()
    if not _MEDIA_TYPE.fullmatch(media_type):
        raise InvalidInput(f"{encoded.name} has no valid media type; give one such as image/png or text/plain.")
    return media_type


def _bytes(name: str, text: str) -> bytes:
    if not text:
        raise InvalidInput(f"{name} is empty; send its bytes as base64, or leave it out.")
    try:
        return binascii.a2b_base64(text, strict_mode=True)
    except ValueError:
        raise InvalidInput(f"{name} is not valid base64; send the file's bytes in standard base64 alone.") from None
