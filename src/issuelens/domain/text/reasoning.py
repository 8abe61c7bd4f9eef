"""Some servers leave a model's private reasoning in its text, between tags."""

import re

_TAG = r"(?:\w+:)?(?:think|thinking|thought|reasoning)"
_OPEN = rf"(?:<{_TAG}>|\[THINK\]|◁think▷|<\|channel\|>analysis)"
_CLOSE = rf"(?:</{_TAG}>|\[/THINK\]|◁/think▷|<\|channel\|>final<\|message\|>)"
REASONING_TAG = f"{_OPEN}|{_CLOSE}"
_PIECES = re.compile(
    r"(?P<code>```.*?```|`[^`\n]*`)"  # first, so that an issue about these very tags can still quote them
    rf"|(?P<block>{_OPEN}(?:(?!{_OPEN}).)*?{_CLOSE}\s*|^{_OPEN}.*)"
    # Some chat templates write the opening tag themselves, so the text has only the closing one.
    rf"|(?P<unopened>^{_CLOSE}\s*|{_CLOSE}\n\s*|(?<=[\w.!?]){_CLOSE}(?=\w))",
    re.S | re.I | re.M,
)


def without_reasoning(text: str) -> str:
    kept, start = list[str](), 0
    for found in _PIECES.finditer(text):
        if not found["code"]:
            kept = [] if found["unopened"] else [*kept, text[start : found.start()]]
            start = found.end()
    return "".join(kept) + text[start:]
