import gzip
import json

import pytest

from issuelens.adapters import archive
from issuelens.adapters.archive import read_archive
from issuelens.domain.errors import InvalidInput, LimitExceeded
from issuelens.domain.history.mirror import precedent_of

OPENED, CLOSED = "2024-01-01T00:00:00Z", "2024-01-02T01:00:00+01:00"
PLAIN = {"number": 2, "title": "Café", "body": None, "created_at": OPENED, "closed_at": CLOSED, "state": "closed"}
FLAT = PLAIN | {"labels": ["bug"], "assignees": ["bo"], "author": "ana", "comments": 1, "duplicate_of": [1]}
REST = PLAIN | {"labels": [{"name": "bug"}], "assignees": [{"login": "bo"}], "user": {"login": "ana"}, "comments": 1}
GH = {
    **{"number": 2, "title": "Café", "body": "", "createdAt": OPENED, "closedAt": CLOSED, "state": "CLOSED"},
    **{"labels": [{"name": "bug"}], "assignees": [{"login": "bo"}], "author": {"login": "ana", "is_bot": False}},
    "comments": [{"body": "Duplicate of #1", "author": None, "authorAssociation": "OWNER", "createdAt": CLOSED}],
}
LINE = json.dumps(FLAT, ensure_ascii=False)


@pytest.fixture
def read(tmp_path):
    def read(content):
        (path := tmp_path / "issues").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_archive(path, "acme/widgets")

    return read


@pytest.mark.parametrize(("row", "originals"), [(FLAT, (1,)), (GH, (1,)), (REST, ())])
def test_the_three_shapes_give_the_same_issue(read, row, originals):
    [issue], marks, *_ = read(json.dumps([row, REST | {"pull_request": {}}]))
    assert (issue.title, issue.author.login, issue.labels, issue.assignees) == ("Café", "ana", ("bug",), ("bo",))
    assert (issue.closed_at - issue.created_at).total_seconds() == 86_400
    assert [issue] == read(LINE)[0]
    assert precedent_of(issue, tuple(marks)).originals == originals


@pytest.mark.parametrize(
    "content",
    [
        f"\ufeff{LINE}\r\n\r\n{LINE}",
        f"{LINE}\n{LINE}\n".encode("utf-16"),
        gzip.compress(f"{LINE}\n{LINE}\n".encode(), mtime=0),
        json.dumps([FLAT, FLAT], indent=2),
        f"[{LINE}][{LINE}]",
        f"[[{LINE}],[{LINE}]]",
    ],
    ids=["bom and crlf", "powershell", "gzip", "array", "gh --paginate", "gh --slurp"],
)
def test_a_file_reads_the_same_however_it_was_saved(read, content):
    assert read(content) == read(f"{LINE}\n{LINE}\n")


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (f"{LINE}\n{LINE[:-1]}\n{LINE}", "line 2: it is not JSON"),
        (f'{LINE}\n\n{{"number": 3, "title": "x"}}', "line 3: .*created_at"),
        (f"{LINE}\n" + json.dumps(FLAT | {"number": 0}), "line 2: .*number"),
        (f"{LINE}\n" + json.dumps(FLAT | {"state": "done"}), "line 2: .*state"),
        (f"{LINE}\n" + json.dumps(FLAT | {"title": "\ud83d"}), "line 2: "),
        (f"{LINE}\n" + json.dumps(FLAT | {"created_at": "9999-12-31T00:00:00Z"}), "line 2: .*in the future"),
        (json.dumps(GH | {"comments": [{"createdAt": "0001-01-01T00:00:00+09:00"}]}), "line 1: "),
        (f"{LINE}\n7", "line 2: an issue must be a JSON object"),
        (f"[{LINE},\n{LINE}", "line 2: the array is cut short"),
        ('{"a":' * 100_000, "line 1: it is nested too deeply"),
        (f"{{}}\n{LINE}".encode("latin-1"), "line 2: it is not UTF-8"),
        (gzip.compress(LINE.encode(), mtime=0)[:-12], "its compression is damaged"),
        ("[]", "holds no issues"),
    ],
    ids=lambda value: ascii(value)[:24],
)
def test_a_bad_file_is_refused_with_its_line(read, content, complaint):
    with pytest.raises(InvalidInput, match=complaint):
        read(content)


def test_a_duplicate_with_no_state_is_closed_and_nobody_is_no_assignee(read):
    row = {"number": 2, "title": "", "created_at": OPENED, "duplicate_of": 1, "assignees": ["", {}]}
    [issue], marks, *_ = read(json.dumps(row))
    assert (precedent_of(issue, tuple(marks)).originals, issue.assignees) == ((1,), ())


def test_comments_types_and_pull_requests_are_read(read):
    said = [{"body": "Stale.", "author": {"login": "github-actions"}, "createdAt": "2024-03-01T00:00:00Z"}]
    pull = REST | {"number": 3, "pull_request": {"merged_at": CLOSED}}
    [issue], _, [comment], [merged] = read(json.dumps([GH | {"comments": said, "issueType": {"name": "Bug"}}, pull]))
    assert (issue.type, issue.updated_at, comment.author.is_bot) == ("Bug", comment.created_at, True)
    assert merged.merged_at == issue.closed_at


def test_a_file_that_unpacks_past_the_limit_is_refused(read, monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 1000)
    with pytest.raises(LimitExceeded):
        read(gzip.compress(b" " * 2000))
