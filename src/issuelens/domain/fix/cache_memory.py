"""What a model may keep about a repository for its later runs."""

import re
from collections.abc import Mapping

from issuelens.domain.policy import is_relative_path
from issuelens.domain.sandbox.operator import CacheMemory

MAX_MEMORY_BYTES = 5 * 1024 * 1024
SETBACKS = ".setbacks"
"""IssueLens's own file among the notes. The model can neither read nor write a name that starts with a dot."""
# What Azure Pipelines and GitHub Actions would obey, were the text ever printed in a job's log.
_RUNNER_COMMAND = re.compile(r"##vso\[|##\[|^[^\S\n]*+::[\w-]++(?: [^\n]*)?::", re.IGNORECASE | re.MULTILINE)


def memory_objection(files: Mapping[str, str], settings: CacheMemory) -> str | None:
    if sum(len(path.encode()) + len(text.encode()) for path, text in files.items()) > MAX_MEMORY_BYTES:
        return "the memory would be larger than 5 MB"
    for path, text in files.items():
        if not is_relative_path(path) or len(path) > 240 or any(part[0] == "." for part in path.split("/")):
            return f"{path[:80]!r} is not a plain relative path"
        if not path.endswith(settings.allowed_extensions):
            return f"{path} must end in one of {', '.join(settings.allowed_extensions)}"
        if _RUNNER_COMMAND.search(f"{path}\n{text}"):
            return f"{path} holds a command for a CI runner"
    return None
