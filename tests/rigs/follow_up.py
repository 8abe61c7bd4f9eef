"""An issue form, reports that follow it, and the passing of time."""

from datetime import timedelta

from msgspec.structs import replace

WAITING = "needs-info"
BUG_FORM = """
name: Bug report
body:
  - {type: markdown, attributes: {value: Thanks!}}
  - {type: input, attributes: {label: Version}, validations: {required: true}}
  - type: textarea
    attributes: {label: Steps to **reproduce**, value: "1. Go to\\n2. Click"}
    validations: {required: true}
  - {type: checkboxes, attributes: {label: Checks, options: [{label: I searched, required: true}]}}
  - {type: textarea, attributes: {label: "Anything else?"}}
"""
FILES = {
    ".github/issuelens.yml": f"version: 1\nfollow_up:\n  label: {WAITING}\n",
    ".github/ISSUE_TEMPLATE/bug.yml": BUG_FORM,
    ".github/ISSUE_TEMPLATE/config.yml": "blank_issues_enabled: false\n",
}


def filled(version="1.2", steps="Open a note, and press Save twice."):
    answers = {"Version": version, "Steps to **reproduce**": steps, "Checks": "- [x] I searched"}
    return (
        "".join(f"### {label}\n\n{text}\n\n" for label, text in answers.items()) + "### Anything else?\n\n_No response_"
    )


def let_pass(repo, days):
    """Moves all that has happened into the past."""

    def earlier(value, *fields):
        return replace(value, **{name: getattr(value, name) - timedelta(days=days) for name in fields})

    repo.edits.update({number: earlier(edit, "at") for number, edit in repo.edits.items()})
    for number, issue in repo.issues.items():
        repo.issues[number] = earlier(issue, "created_at", "updated_at")
        repo.events[number] = [earlier(each, "at") for each in repo.events[number]]
        repo.comments[number] = {
            key: earlier(it, "created_at", "updated_at") for key, it in repo.comments[number].items()
        }
