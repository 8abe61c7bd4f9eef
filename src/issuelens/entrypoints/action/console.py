"""The job's log, outputs and summary. Text from others cannot act as a command or as markup in any of them."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from issuelens.domain.prompts import trim
from issuelens.domain.text.redaction import redact
from issuelens.domain.text.sanitiser import sanitise
from issuelens.entrypoints.action.inputs import OutputMode, SummaryMode

_MAX_SHOWN_BYTES = 128 * 1024  # the runner drops a summary of over 1 MiB
_MAX_ACTIVITY_CHARACTERS = 200


@dataclass
class Console:
    environment: Mapping[str, str]
    output_mode: OutputMode = "hybrid"
    summary_mode: SummaryMode = "full"
    secrets: tuple[str, ...] = ()

    def say(self, text: str) -> None:
        """Prefixes each line, because the runner takes a line that starts with `::` as a command."""
        print("\n".join(f"| {line}" for line in self._inert(text).split("\n")), flush=True)

    def activity(self, line: str) -> None:
        if self.output_mode != "quiet":
            self.say(" ".join(redact(line, self.secrets).split())[:_MAX_ACTIVITY_CHARACTERS])

    def agent_text(self, text: str) -> None:
        if self.output_mode == "hybrid":
            self.say(text)

    def hide_answers(self, why: str) -> None:
        """From here on, the log and the summary show what was done but none of the agent's words."""
        self.say(why)
        self.summarise(why)
        self.output_mode = "activity" if self.output_mode == "hybrid" else self.output_mode
        self.summary_mode = "status" if self.summary_mode == "full" else self.summary_mode

    def error(self, message: str) -> None:
        print(f"::error::{self._inert(message).replace('%', '%25').replace(chr(10), '%0A')}", flush=True)

    def output(self, values: Mapping[str, object]) -> None:
        lines = [f"{name}={value}" for name, value in values.items() if value]
        if not all(line.isprintable() for line in lines):
            raise ValueError("an output must be one line")
        self._append("GITHUB_OUTPUT", "".join(f"{line}\n" for line in lines))

    def summarise(self, status: str, details: str = "") -> None:
        """`status` is Markdown of our own, and `details` may hold the agent's words."""
        if self.summary_mode != "none":
            text = f"{status}\n\n{details}" if self.summary_mode == "full" else status
            safe = sanitise(self._trimmed(text), self.environment.get("GITHUB_REPOSITORY", ""))
            self._append("GITHUB_STEP_SUMMARY", f"{safe}\n\n")

    def _inert(self, text: str) -> str:
        return self._trimmed(text).replace("##[", "## [")

    def _trimmed(self, text: str) -> str:
        return trim(redact(text, self.secrets), _MAX_SHOWN_BYTES)  # redact first: half a secret would not be recognised

    def _append(self, variable: str, text: str) -> None:
        with Path(self.environment[variable]).open("a", encoding="utf-8") as file:
            file.write(text)
