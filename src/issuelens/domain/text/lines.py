"""Lines of text as Git counts them, whichever ending they were saved with."""

import re


def lines_of(text: str) -> list[str]:
    """With their ends. Unlike `splitlines`, it breaks only where Git does."""
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def with_crlf(text: str) -> str:
    return re.sub(r"\r?\n", "\r\n", text)


def with_line_ends_of(original: str, text: str) -> str:
    """A file saved from a browser or on Windows has CRLF, which nobody who quotes it sees."""
    return with_crlf(text) if original.count("\r\n") * 2 > original.count("\n") else text
