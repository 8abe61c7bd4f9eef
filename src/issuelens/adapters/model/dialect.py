"""The few parameters that we add to a request, and what one server has taught us about them.

No table of model names could keep up with providers, and an alias hides the name anyway. So a request starts with
what nearly all servers take, and a refusal that names one of our parameters changes the requests that follow.
"""

import re
from typing import Any
from urllib.parse import urlsplit

from issuelens.adapters.model.providers import Provider

Body = dict[str, Any]
_CAPS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_OPTIONAL = ("stream_options", "stream", "store", "response_format", "text")
_NO_TOOLS = re.compile(
    r"not support (?:tool|function)|support tool use|tool.choice requires|tools param requires"
    r"|(?:tools?|tool use|(?:tool|function) calling)\W* (?:is|are) not (?:supported|enabled)"
    r"|(?:unsupported parameter|unrecognized request argument supplied)\W+tools",
    re.I,
)
_OPENAIS_HOSTS = (".openai.com", ".azure.com")


def output_tokens(context_tokens: int) -> int:
    """Enough for a long plan, or for a reasoning model's thoughts and a verdict. It is also gpt-4o's own limit."""
    return min(context_tokens // 4, 16_384)


class Dialect:
    def __init__(self, provider: Provider, context_tokens: int) -> None:
        self._options = provider.options
        self._limit = output_tokens(context_tokens)
        self._changes: Body = {}
        self.calls_tools = self._options.get("tools", True) is not None
        if provider.wire == "responses":
            self._caps = ["max_output_tokens"]
        elif (urlsplit(provider.base_url).hostname or "").endswith(_OPENAIS_HOSTS):
            self._caps = ["max_completion_tokens", "max_tokens"]
        else:
            self._caps = ["max_tokens", "max_completion_tokens"]  # Ollama ignores the newer name without a word
        if any(name in self._options for name in _CAPS):
            self._caps = []

    def spoken(self, body: Body) -> Body:
        """The body as this server needs it. ISSUELENS_MODEL_OPTIONS overrides everything else."""
        body = {**body, **dict.fromkeys(self._caps[:1], self._limit), **self._changes, **self._options}
        if not body.get("stream"):
            body["stream_options"] = None
        return {name: value for name, value in body.items() if value is not None}

    def learn(self, sent: Body, refusal: str) -> None:
        """Drops or replaces the parameter that the server's error names, unless the operator set it."""
        ours = [name for name in sent if name not in self._options]
        named = [name for name in ours if re.search(_mention(name), refusal)]
        if cap := next((name for name in named if name in _CAPS), None):
            self._caps = [name for name in self._caps if name != cap]
        elif "tools" in sent and "reasoning_effort to 'none'" in refusal:
            self._changes["reasoning_effort"] = "none"  # OpenAI's condition for tools in a chat completion
        elif "tools" in sent and _NO_TOOLS.search(refusal):
            self.calls_tools = False
        elif name := next((name for name in _OPTIONAL if name in named), None):
            self._changes[name] = None


def _mention(parameter: str) -> str:
    """A name that is also a plain word counts only in quotes, or as the refusal's `param`."""
    return rf"\b{parameter}\b" if "_" in parameter else rf"""['"`(]{parameter}['"`.)]"""
