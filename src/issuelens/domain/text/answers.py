"""Tells a real answer from an empty one, such as "idk". One meaningful word makes it real."""

import re

from issuelens.domain.refs import words_of
from issuelens.domain.text.markdown import parse, prose

_SHRUG = re.compile(
    r"idk|dk|dunno|know|knows|known|unknown|idea|clue|sure|unsure|remember|recall|forg[eo]t|response|whatever|tb[ad]|todo"
    r"|skip|lorem|ipsum|ツ|x|(?:bla+h?)+|([a-z])\1{2,}|[a-z]*(?:asd|sdf|dfg|fgh|hjk|jkl|qwe|zxc|xcv)[a-z]*"
)
"""A word for not knowing or not saying, or keys struck at random."""
_FILLER = re.compile(
    r"i|im|m|am|an?|the|its?|s|is|this|that|to|of|as|do|(?:don|doesn|can)t?|t|cannot|not?|have|really|just|who|how|what"
    r"|where|which|find|check|tell|one|think|guess|sorry|please|pls|plz|thanks|lol|tbh|honestly|yet|here|exactly"
    r"|reproduce|version|dolor|sit|amet"
)
_NO_FACTS = re.compile(
    r"n|na|none|nothing|nil|null|undefined|applicable|nope|any|help|fix|test|foo|bar|see|same|title|work(?:ing)?|broken"
    r"|latest|newest|last|current|most|recent"
)
"""These may answer "Any workaround?", but not "What happened?"."""


def says_nothing(markdown: str, *, needs_facts: bool = False) -> bool:
    """A picture or a link says something."""
    page = parse(markdown)
    if any(page.find("image", "link")) or "<img" in markdown or "<video" in markdown:
        return False
    words = set(words_of(prose(page)).split())
    shrugs = set(filter(_SHRUG.fullmatch, words))
    rest = [each for each in words - shrugs if not _FILLER.fullmatch(each)]
    if needs_facts:
        return all(map(_NO_FACTS.fullmatch, rest))
    return not words or (bool(shrugs) and not rest and words != {"sure"})
