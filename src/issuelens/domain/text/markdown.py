"""Markdown as GitHub parses it, as near as a library comes."""

from collections.abc import Iterable, Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token

MARKDOWN = MarkdownIt("commonmark").enable("table")


def leaves(blocks: Iterable[Token]) -> Iterator[Token]:
    """Each block, or in its place the inline tokens that it holds."""
    for block in blocks:
        yield from block.children or [block]


def tokens_in(markdown: str) -> Iterator[Token]:
    return leaves(MARKDOWN.parse(markdown))
