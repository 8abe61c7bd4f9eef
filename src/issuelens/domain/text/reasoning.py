"""Some servers leave a model's private reasoning in its text, between tags."""

import re

_TAG = r"(?:think|thinking|thought|reasoning)"
# Code comes first, so that an issue about these very tags can still quote them.
_CODE_OR_REASONING = re.compile(
    rf"(?P<code>```.*?```|`[^`\n]*`)|<(?P<tag>{_TAG})>.*?(?:</(?P=tag)>\s*|\Z)", re.S | re.I
)
# Some chat templates write the opening tag themselves, so the text has only the closing one.
_UNOPENED = re.compile(rf"\A(?:(?!<{_TAG}>).)*?(?<!`)</{_TAG}>\s*", re.S | re.I)


def without_reasoning(text: str) -> str:
    def kept(found: re.Match[str]) -> str:
        only_named = found.start() > 0 and text[found.start() - 1] != "\n" and "</" not in found[0]
        return found[0] if found["code"] or only_named else ""

    text = _UNOPENED.sub("", text)
    return _CODE_OR_REASONING.sub(kept, text)
