"""An answer that is shown while it is being written. What has been shown cannot be taken back."""

import re
from collections.abc import Sequence

from issuelens.domain.text.reasoning import REASONING_TAG
from issuelens.domain.text.redaction import finished_part, redact

WITHDRAWN = "\n\n[The text above was withdrawn.]\n\n"
_IMAGE = re.compile(r"!(?=\[)|<(?=img)", re.IGNORECASE)
# The finished answer has images defused and private reasoning removed, which takes the whole text.
_NEEDS_THE_WHOLE = re.compile(rf"{_IMAGE.pattern}|</?(?:think|thought|reasoning)|{REASONING_TAG}", re.IGNORECASE)


def safe_beginning(unfinished: str, secrets: Sequence[str]) -> str:
    """As much of the text as may be shown, redacted, whatever follows it."""
    plain = _NEEDS_THE_WHOLE.split(finished_part(unfinished, secrets), maxsplit=1)[0]
    return redact(finished_part(plain, secrets), secrets).strip()


class Deltas:
    """Turns each version of a growing text into what a reader has not yet seen."""

    def __init__(self) -> None:
        self.shown = ""
        self._started_again = False

    def towards(self, beginning: str) -> str:
        """The delta for a partial text.

        A retried call often repeats its words, so nothing is withdrawn until they differ.
        """
        return "" if self.shown.startswith(beginning) else self.ending_in(beginning)

    def ending_in(self, text: str) -> str:
        shown, self.shown = self.shown, text
        if text.startswith(shown):
            delta = text[len(shown) :]
        else:
            delta, self._started_again = WITHDRAWN + text, True
        # A code block that the withdrawn text left open would turn the new text's code into live Markdown.
        return _IMAGE.sub(r"\g<0> ", delta) if self._started_again else delta
