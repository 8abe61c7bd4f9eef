import pytest

from issuelens.domain.text.restraint import kinds_allowed

ALL = "label assign comment react wiki notify"


@pytest.mark.parametrize(
    ("words", "allowed"),
    [
        *(
            (words, "")
            for words in (
                "Dry run: post nothing",
                "Triage a/b#1 (dry-run) and mail it",
                "Triage a/b#1, but don’t change anything",
                "Do NOT write to GitHub",
                "plan a/b#1 without posting it",
                "Read-only please",
                "Make no changes.",
                "Just tell me what you think",
                "Which labels would you add?",
                "Nothing should be posted",
                "--dry-run",
                "@issuelens triage a/b#1 preview",
                "Have a look, but please do not\npost anything",
                "Triage a/b#1 --dry-run please",
                "Preview the triage of a/b#1",
                "Don't post because it is embargoed",
            )
        ),
        ("Change nothing, and email me the report", "notify"),
        ("labels only, no comment", "label react wiki notify"),
        ("Only add labels to a/b#1", "label react wiki notify"),
        ("labels and assignee only", "label assign react wiki notify"),
        ("Label it and nothing else", "label react wiki notify"),
        ("Triage it but do not post a comment", "label assign react wiki notify"),
        ("don't comment on a/b#1 or assign anyone", "label react wiki notify"),
        ("Triage a/b#1 without commenting or assigning", "label react wiki notify"),
        ("No comment\nthanks", "label assign react wiki notify"),
        *(
            (words, "label assign react wiki notify")
            for words in (
                "dont comment pls",
                "Don't comment publicly",
                "No comments since it is embargoed",
                "Do not comment in the thread",
                "Triage a/b#1 --no-comment",
                "Label it w/o comment",
                "Don't reply as it is sensitive",
            )
        ),
        ("Don't assign because the team is away", "label comment react wiki notify"),
        ("Triage it, and don't label\nor comment", "assign react wiki notify"),
        ("--labels-only", "label react wiki notify"),
        ("Leave the labels alone, assign nobody", "comment react wiki notify"),
        ("Don't change the labels", "assign comment react wiki notify"),
        ("Triage it, and don't add an eyes reaction", "label assign comment wiki notify"),
        ("Don't update the wiki.", "label assign comment react notify"),
        *(
            (words, ALL)
            for words in (
                "",
                "Label the issues with no labels, and those without an assignee",
                "Assign bo, don't assign ana, and don't label it a bug",
                "Don't label it as a bug, and don't assign emily",
                "The server does not respond within a minute",
                "The page does not render in React 19",
                "Preview looks good, so apply the preview",
                "This is not a dry run",
                "Don't change the API, and no comments in the code",
                "Label only the critical ones `no comment`",
                "The --dry-run flag crashes",
            )
        ),
    ],
)
def test_a_request_rules_out_kinds_of_write(words, allowed):
    assert kinds_allowed(words, ALL.split()) == tuple(allowed.split())
