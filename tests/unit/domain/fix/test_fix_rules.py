import json

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from issuelens.domain.errors import InvalidInput, Misconfigured
from issuelens.domain.fix.cache_memory import MAX_MEMORY_BYTES, memory_objection
from issuelens.domain.fix.patch import closing_objection, patch_objection, path_objection, unified_diff
from issuelens.domain.refs import IssueRef
from issuelens.domain.sandbox.azure_devops import CATALOGUE
from issuelens.domain.sandbox.operator import CacheMemory, Project, origin, parse_operator
from issuelens.domain.tracker.files import Change, File, FileTree, checksum
from tests.rigs.programs import ROOT
from tests.rigs.schemas import schema_of

EXAMPLE = (ROOT / "examples" / "operator.yml").read_bytes()
ANYTHING = Project(("test",))
TEST = Change("tests/test_a.py", "t")


def test_the_example_reads_the_same_from_windows_and_with_its_comments_taken_up():
    plain = parse_operator(EXAMPLE, "operator.yml")
    assert parse_operator(b"\xef\xbb\xbf" + EXAMPLE.replace(b"\n", b"\r\n"), "operator.yml") == plain
    text = EXAMPLE
    for start in (b"services", b"  - {", b"scan-", b"actions", b"azure-", b"credentials", b"  handbook"):
        text = text.replace(b"# " + start, start)
    jsonschema.validate(yaml.safe_load(text), json.loads(schema_of("operator")))
    full = parse_operator(text, "operator.yml")
    assert (full.project("ACME/widgets").services[0].port, list(full.tools.azure.reads)) == (
        4001,
        ["wit_get_work_item"],
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tools: {cache_memory: true}", "line 2: unknown key `cache_memory` .*`cache-memory`"),
        ("repositories:\n  a/b: {test: pytest -q}", "line 3: Expected `array`"),
        ("repositories: {a/*: {test: [x]}}", "one exact owner/repo"),
        ("fetch-hosts: ['*.example.com']", "one exact host"),
        ("credentials: {Key: {hosts: [a]}}", "another name"),
        ("credentials: {azure-devops: {hosts: [a]}}", "another name"),
        ("tools: {azure-devops: true}", "needs an `org`"),
        ("tools: {azure-devops: {org: a, allowed: [wit_update_work_item]}}", "not one of the reads"),
        ("repositories: {a/b: {test: [x]}, A/b: {test: [y]}}", "letter case"),
        ("repositories: {a/b: {test: [x], protected-paths: [./auth]}}", "must be a .gitignore pattern"),
        (r"repositories: {a/b: {test: [x], protected-paths: [src\auth]}}", "must be a .gitignore pattern"),
        ("repositories: {a/b: {test: [x], setup-hosts: ['a:99999']}}", "one exact host"),
        ("repositories:\n  a/b: {test: x}\n  a/c: {test: [x]}", "line 3: Expected `array`"),
        ("repositories:\n  a/a:\n  a/b: {test: [x]}\n  a/c: {}\n  a/d: {test: [x]}", "line 5: .*`test`"),
        ("sandbox: {mounts: [/]}", "line 2"),
    ],
)
def test_a_wrong_operators_file_names_the_cause(text, message):
    with pytest.raises(Misconfigured, match=message):
        parse_operator(f"version: 1\n{text}".encode(), "operator.yml")


def test_a_bare_host_means_https_on_its_own_port():
    assert origin("Example.com") == origin("https://example.com:443/") == "https://example.com"
    assert origin("example.com") not in (origin("http://example.com"), origin("example.com:8443"))


@given(st.lists(st.sampled_from(["a", ".", "..", "", ".github", ".GitHub", ".git", "workflows", "x\\y"]), min_size=1))
def test_no_spelling_reaches_a_workflow_or_leaves_the_repository(parts):
    assert (path_objection(["/".join(parts)], ANYTHING) is None) == (set(parts) <= {"a", "workflows"})


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ([Change(f"{n}.py", "x") for n in range(50)], "50 files"),
        ([TEST], "twice"),
        ([Change("big", "x" * 1024 * 1024)], "1024 KB"),
        ([Change("link", "x", checksum(File(b"a")))], "symbolic link"),
        ([Change("never-there", None)], "has changed"),
        ([Change("a.py", "key = 'the-operators-secret'")], "gains a secret"),
    ],
)
def test_patches_past_a_limit(changes, why):
    base = FileTree("sha", {"link": File(b"a", "link")})
    assert why in patch_objection([TEST, *changes], base, ANYTHING, ["the-operators-secret"])


def test_what_a_file_always_held_is_no_objection():
    old = File(text := f"\ufeffsample = 'ghp_{'a' * 36}'\r\n\f\r\n".encode())
    change = Change("a.py", text.decode() + "new = 1\r\n", checksum(old))
    assert patch_objection([TEST, change], FileTree("sha", {"a.py": old}), ANYTHING, []) is None


@pytest.mark.parametrize(
    ("text", "closes"),
    [
        ("Fixes #1. Like #2, and see the fix in #3.", False),
        ("This prefixes #2 and fixes a/b#1", False),
        ("RESOLVED: #2", True),
        ("**Closes** GH-2", True),
        ("fi\u200bx https://github.com/a/b/issues/2", True),
    ],
)
def test_a_description_closes_no_other_issue(text, closes):
    assert bool(closing_objection(text, IssueRef("a/b", 1))) == closes


def test_the_diff_shows_empty_files_and_changed_line_endings():
    base = FileTree("sha", {"dos": File(b"a\r\n"), "gone": File(b"")})
    assert unified_diff([Change("dos", "a\n"), Change("gone", None), Change("new", "")], base).split("\n") == [
        *("--- a/dos", "+++ b/dos", "@@ -1 +1 @@", "-a", "+a"),
        *("--- a/gone", "+++ /dev/null", "--- /dev/null", "+++ b/new"),
    ]


@given(st.sampled_from(list(CATALOGUE.values())), st.text(" ./%?#\\a1(\n", max_size=6))
def test_an_argument_never_changes_the_route(read, value):
    try:
        path = read.path(dict.fromkeys(read.parameters, value))
    except InvalidInput:
        assert not value.isalnum()
    else:
        assert (path.count("/"), path.count("?"), "/../" in f"/{path}") == (read.route.count("/"), 1, False)


def test_a_files_path_stays_in_its_query_parameter():
    path = CATALOGUE["repo_get_file_content"].path({"project": "P", "repository": "r", "path": "/src/a b.cs"})
    assert (
        path
        == "P/_apis/git/repositories/r/items?path=%2Fsrc%2Fa%20b.cs&includeContent=true&$format=json&api-version=7.1"
    )


@pytest.mark.parametrize(
    ("files", "why"),
    [
        ({"a.md": "x" * (MAX_MEMORY_BYTES // 2), "b.md": "x" * (MAX_MEMORY_BYTES // 2)}, "5 MB"),
        ({".git/a.md": ""}, "plain relative path"),
        ({"a.md": "fine\n  ::set-env name=A::b"}, "CI runner"),
        ({"a.md": "std::vector::size is fine"}, "None"),
    ],
)
def test_memory_rules(files, why):
    assert why in str(memory_objection(files, CacheMemory()))
