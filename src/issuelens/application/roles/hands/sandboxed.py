"""Hands that work in the job's workspace."""

from codecs import BOM_UTF8
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Annotated, Any

from msgspec import Meta

from issuelens.application.asking.schemas import parsed
from issuelens.application.roles.hands.hand import Hand, Input
from issuelens.domain.errors import InvalidInput, NotFound, Refused, TimedOut, UpstreamFailed
from issuelens.domain.fix.patch import MAX_PATCH_BYTES
from issuelens.domain.fix.verification import Execution, Selection
from issuelens.domain.policy import is_relative_path
from issuelens.domain.prompts import size
from issuelens.domain.sandbox.operator import Operator, Project
from issuelens.domain.text.lines import with_crlf, with_line_ends_of
from issuelens.ports.coding import Cli, Workspace

_LINES = 300
_CLI_USES = {
    "gh": "`gh` reads {}: `issue` and `pr` with `list` or `view`, `pr diff`, `run`, and `api repos/...`",
    "az": "`az` reads the organization {}: `devops project`, `repos`, `boards`, `pipelines` and `rest`",
}


class _Python(Input, frozen=True):
    code: str


class _Tests(Input, frozen=True):
    selection: Selection = ()


class _OnFile(Input, frozen=True):
    path: Annotated[str, Meta(max_length=240)]

    def __post_init__(self) -> None:
        if not is_relative_path(self.path):
            raise ValueError("'path' must be relative to the workspace")


class _Read(_OnFile, frozen=True):
    line: Annotated[int, Meta(ge=1)] = 1


class _Write(_OnFile, frozen=True):
    content: str | None


class _Edit(_OnFile, frozen=True):
    old: Annotated[str, Meta(min_length=1)]
    new: str


@dataclass(frozen=True)
class WorkspaceTools:
    workspace: Workspace
    operator: Operator
    writable: bool
    project: Project | None = None
    """None for an empty workspace."""
    clis: Sequence[Cli] = ()

    def hands(self) -> list[Hand]:
        tools, hands = self.operator.tools, []
        if tools.may_run("python3"):
            hands.append(Hand("python_exec", '{"code"}: runs Python', self._python, self.writable))
        if tools.bash:
            only = "" if tools.may_run("*") else f", one of {', '.join(tools.bash)}"
            clis = "".join(f". {_CLI_USES[cli.name].format(cli.target)}" for cli in self.clis)
            usage = f'{{"argv": [...]}}: runs a program{only}{clis}'
            hands.append(Hand("shell_exec", usage, self._shell, self.writable))
        if self.project:
            hands += [
                Hand("read_file", f'{{"path", "line"?}}: up to {_LINES} lines of a file', self._read),
                Hand("run_tests", '{"selection"?: [...]}: the test command with these further arguments', self._tests),
            ]
        if self.project and self.writable:
            hands += [
                Hand("write_file", '{"path", "content"}: writes a file; null deletes it', self._write, True),
                Hand("edit_file", '{"path", "old", "new"}: replaces text that occurs once', self._edit, True),
            ]
        return hands

    async def _python(self, raw: dict[str, Any]) -> str:
        return await self._run("python_exec", ["python3", "-c", parsed(raw, _Python).code])

    async def _shell(self, raw: dict[str, Any]) -> str:
        argv = raw.get("argv")
        if not (isinstance(argv, list) and argv and all(isinstance(each, str) for each in argv)):
            raise InvalidInput("'argv' must be a list of strings.")
        if not self.operator.tools.may_run(argv[0]):
            raise Refused(f"'{argv[0][:80]}' is not among the allowed programs: {', '.join(self.operator.tools.bash)}.")
        return await self._run("shell_exec", argv)

    async def _run(self, hand: str, argv: Sequence[str]) -> str:
        seconds = self.operator.sandbox.seconds
        seen = await self.workspace.run(argv, seconds=seconds, writable=self.writable, clis=self.clis)
        return _output(hand, seen, seconds)

    async def _tests(self, raw: dict[str, Any]) -> str:
        assert self.project
        argv, seconds = [*self.project.test, *parsed(raw, _Tests).selection], self.operator.sandbox.command_seconds
        seen = await self.workspace.run(argv, seconds=seconds, services=self.project.services, writable=self.writable)
        return _output("run_tests", seen, seconds)

    async def _read(self, raw: dict[str, Any]) -> str:
        wanted = parsed(raw, _Read)
        lines = (await self._text(wanted.path)).removesuffix("\n").split("\n")
        page = lines[wanted.line - 1 : wanted.line - 1 + _LINES]
        # A page ends early rather than lose lines from its middle.
        fitting = sum(
            total <= self.operator.sandbox.output_kb * 1024 for total in accumulate(size(x) + 1 for x in page)
        )
        page = page[: max(fitting, 1)]
        return "\n".join([f"[{len(page)} lines from line {wanted.line} of {len(lines)}]", *page])

    async def _write(self, raw: dict[str, Any]) -> str:
        wanted = parsed(raw, _Write)
        if (text := wanted.content) is not None:
            old = await self.workspace.read(wanted.path, MAX_PATCH_BYTES) or b""
            # Keep the file's line ends and byte order mark. The model sees neither, and every line would change.
            text = with_line_ends_of(old.decode(errors="replace"), text)
            text = "\ufeff" + text.removeprefix("\ufeff") if old.startswith(BOM_UTF8) else text
        await self.workspace.write(wanted.path, None if text is None else text.encode(errors="replace"))
        return "Done."

    async def _edit(self, raw: dict[str, Any]) -> str:
        edit = parsed(raw, _Edit)
        text, old, new = await self._text(edit.path), edit.old, edit.new
        if "\r\n" in text and with_crlf(old) in text:  # the model is never shown a carriage return
            old, new = with_crlf(old), with_crlf(new)
        if (count := text.count(old)) != 1:
            raise InvalidInput(f"'old' occurs {count} times in {edit.path}; give text that occurs once.")
        await self.workspace.write(edit.path, text.replace(old, new).encode(errors="replace"))
        return "Done."

    async def _text(self, path: str) -> str:
        if (text := await read_text(self.workspace, path)) is None:
            raise NotFound(f"There is no file {path}.")
        return text


async def read_text(workspace: Workspace, path: str) -> str | None:
    content = await workspace.read(path, MAX_PATCH_BYTES)
    try:
        return None if content is None else content.decode()
    except UnicodeDecodeError:
        raise InvalidInput(f"{path} is not UTF-8 text, the only kind that a patch can hold.") from None


def _output(hand: str, execution: Execution, seconds: float) -> str:
    if execution.code is None:
        raise TimedOut(f"sandbox: {hand} timed out after {seconds:g}s\n{execution.output}".rstrip())
    if not execution.passed:
        raise UpstreamFailed(f"sandbox: {hand} ended with {execution.ending}\n{execution.output}".rstrip())
    return execution.output
