"""Whether an issue meets a rule's condition. Triage, the backtest and `init` all ask here."""

from collections.abc import Iterable
from functools import cached_property

from issuelens.domain.follow_up.forms import answers_in, question_key
from issuelens.domain.policy.rule import Rule
from issuelens.domain.refs import matches_any
from issuelens.domain.text.origins import origin_of_path
from issuelens.domain.text.paths import as_git_path
from issuelens.domain.tracker.issues import Issue
from issuelens.domain.triage.subject import files_in, without_template


class Facts:
    """What rules look at in one issue. Each part is read when it is first needed."""

    def __init__(self, issue: Issue, files: Iterable[str] = ()) -> None:
        """`files` are the repository's own paths for those that the issue names."""
        self._issue = issue
        self._files = tuple(files)

    def meet(self, rule: Rule) -> bool:
        patterns = [each.strip() for each in rule.patterns]
        match rule.subject:
            case "title":
                texts = [self._issue.title.strip()]
            case "body":
                # A body may have thousands of lines, and one search of the whole rules most patterns out.
                texts = self._body if matches_any((f"*{each}*" for each in patterns), self._body[0]) else []
            case "path":  # a trace gives a file's place on the reporter's machine
                patterns = [each.lstrip("/") + "*" * each.endswith("/") for each in map(as_git_path, patterns)]
                texts, patterns = self._paths, [*patterns, *(f"*/{each}" for each in patterns)]
            case question:
                texts = self._answers.get(question_key(question), [])
        return any(matches_any(patterns, text) for text in texts)

    @cached_property
    def answers(self) -> dict[str, list[str]]:
        return answers_in(self._issue.body)

    @cached_property
    def _answers(self) -> dict[str, list[str]]:
        return {question_key(question): answers for question, answers in self.answers.items()}

    @cached_property
    def _body(self) -> list[str]:
        body = without_template(self._issue.body).strip()
        return [body, *{line.strip() for line in body.splitlines()}]

    @cached_property
    def _paths(self) -> list[str]:
        own = (path for path in files_in(self._issue) if origin_of_path(path, self._issue.repository) == "project")
        return [*self._files, *own]
