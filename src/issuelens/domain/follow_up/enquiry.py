"""What a triage asks of the reporter, and the label that goes with the question."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from issuelens.domain.effects import Effect
from issuelens.domain.effects.issue import AddLabel, StartWaiting, WriteComment
from issuelens.domain.effects.issue.state import IssueState
from issuelens.domain.follow_up.forms import Form, unanswered_fields
from issuelens.domain.history.duplicates import Match
from issuelens.domain.prompts import Section
from issuelens.domain.refs import IssueRef, has_name, same_name
from issuelens.domain.requester import Requester
from issuelens.domain.text.answers import says_nothing
from issuelens.domain.tracker.issues import is_known_maintainer
from issuelens.domain.triage.verdict import TriageVerdict

_THANKS = "Thank you for the report."
_HOW = "You can reply here, or edit the issue."


class Enquiry(Struct, frozen=True):
    """What triage may ask the reporter. The defaults, for a repository without follow-up, ask nothing."""

    label: str = ""
    may_ask: bool = False
    forms: Sequence[Form] = ()
    question: str = ""
    """A question about the gaps that code found by itself, such as an empty field of the form."""

    @property
    def sections(self) -> list[Section]:
        """Evidence for the model, so that it can ask about other gaps without repeating `question`."""
        if not self.may_ask:
            return []
        needs = (
            f"- {form.name}: {'; '.join(each.label for each in form.needed)}" for form in self.forms if form.needed
        )
        return [
            Section("What the repository's issue forms need to know", "\n".join(needs)),
            Section("Our reply will already ask this, so `question` must not repeat it", self.question),
        ]

    def added_to(self, verdict: TriageVerdict, matches: Sequence[Match] = ()) -> TriageVerdict:
        """Adds our question to the verdict, unless the issue is a duplicate, whose original has the details."""
        if not self.question or any(each.relation == "duplicate" for each in matches):
            return verdict
        return replace(verdict, question="\n\n".join(filter(None, [self.question, verdict.question.strip()])))

    def labelled(
        self, ref: IssueRef, effects: Sequence[Effect], question: str, state: IssueState, requester: Requester
    ) -> list[Effect]:
        """Adds the waiting label only along with a question, since it leads to reminders.

        A maintainer can override that.
        """
        if not self.label or requester.named(self.label):
            return list(effects)
        kept = [each for each in effects if not (isinstance(each, AddLabel) and same_name(each.label, self.label))]
        asks = question.strip() and any(isinstance(it, WriteComment) and question.strip() in it.text for it in kept)
        if not (self.may_ask and asks):
            return kept
        label = state.label_named(self.label) or self.label
        return [*kept, StartWaiting(ref, label, after="comment", reason="it waits for the reporter's answer")]


def may_ask(state: IssueState, label: str) -> bool:
    """We ask only once per issue, and only a reporter from outside the project."""
    issue = state.issue
    has_waited = has_name(issue.labels, label) or state.timeline.events_of("labeled", label)
    is_insider = issue.author.is_robot or is_known_maintainer(issue.author, issue.association)
    return issue.state == "open" and not (has_waited or is_insider)


def question_for(state: IssueState, forms: Sequence[Form]) -> str:
    issue = state.issue
    if any(same_name(each.author.login, issue.author.login) for each in state.timeline.comments):
        return ""  # they may have said it there, which only a model can tell
    if fields := unanswered_fields(issue.body, forms):
        return "\n\n".join([f"{_THANKS} Could you fill in the following?", "\n".join(f"- {it}" for it in fields), _HOW])
    if fields is None and says_nothing(issue.body):
        return f"{_THANKS} Could you describe what happens or what you need, and with which version? {_HOW}"
    return ""
