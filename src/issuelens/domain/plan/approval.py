"""Whether words that the model takes for an approval were really said. What they mean is the model's to judge."""

import re

from issuelens.domain.text.intent import places_of

_SENTENCE_END = re.compile(r"[.!?؟。\n]")
_CLAUSE_END = re.compile(r"[,;]| [-—] | so ")
# These catch a model that quotes a fragment, or takes politeness for consent. They can only ever say no.
_CONDITION = re.compile(r"\b(?:before|until|unless|once(?! more| again)|if|when|pending|awaiting)\b")
_OFFER_OF_HELP = re.compile(
    r"[,;] (?:and )?(?:please )?(?:(?:ping|ask|tell|call) (?:me|us)|let (?:me|us) know)\b[^,;]*"
)
_DENIAL = re.compile(r"(?:\b(?:not|never|cannot|nobody|needs?)|n't)\b(?! \w+ any (?:problem|issue|concern|objection))")
_POLITENESS = re.compile(
    r"\b(?:(?:many )?thanks?(?: you)?(?: a lot| so much| very much)?(?: for [^,;]*)?|thx|ty|cheers|hi|hello|noted|hm+"
    r"|interesting|i see|got it|danke|merci|gracias|obrigad[oa]|grazie|спасибо)\b|谢谢|ありがとう\w*|감사합니다|@[\w-]+"
)


def approves(own_words: str, quotation: str) -> bool:
    """The quotation is there, says more than thanks, and is not part of a question, a condition or a denial."""
    return any(map(_stands, places_of(quotation, own_words)))


def _stands(quoted: re.Match[str]) -> bool:
    before, after = quoted.string[: quoted.start()], quoted.string[quoted.end() :]
    lead, rest = _SENTENCE_END.split(before)[-1], _SENTENCE_END.split(after)[0]
    sentence = lead + quoted[0] + rest
    if (sentence + after[len(rest) :][:1]).endswith(("?", "؟")) or _CONDITION.search(_OFFER_OF_HELP.sub("", sentence)):
        return False
    # In "I don't see any problems, approved" the denial is about something else, so the last clause decides.
    clauses = _CLAUSE_END.split(_CLAUSE_END.split(lead)[-1] + quoted[0] + _CLAUSE_END.split(rest)[0])
    said = [each for each in clauses if re.search(r"[\w👍✅]", _POLITENESS.sub("", each))]
    taken_back = re.match(r"\W*(?:but )?not\b", rest)
    return bool(said) and not (_DENIAL.search(said[-1]) or taken_back)
