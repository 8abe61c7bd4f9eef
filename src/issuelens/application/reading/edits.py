"""Whether a reporter has answered by editing their issue, which leaves no trace in its timeline."""

from datetime import datetime

from issuelens.domain.refs import same_name
from issuelens.domain.tracker.issues import Issue
from issuelens.ports.tracker import IssueReader


async def edited_by_reporter(tracker: IssueReader, issue: Issue, since: datetime) -> datetime | None:
    """When they did, if it was after `since`."""
    edit = await tracker.last_edit(issue.ref) if issue.updated_at > since else None
    return edit.at if edit and edit.at > since and same_name(edit.editor.login, issue.author.login) else None
