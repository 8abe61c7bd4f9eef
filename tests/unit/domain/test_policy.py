import json

import jsonschema
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from issuelens.application.reading.policy import load_policy
from issuelens.domain.errors import Misconfigured
from issuelens.domain.policy import parse_config
from issuelens.domain.triage.owner_files import parse_area_owners
from issuelens.domain.triage.owners import code_owners_of
from tests.rigs import schemas
from tests.rigs.programs import ROOT

EXAMPLE = (ROOT / "examples" / "issuelens.yml").read_bytes()
LABELING = "version: 1\ninstructions:\n  labeling:\n    path: "
MEMORY = "version: 1\ninstructions:\n  team_memory:\n    path: m.md\n    wiki_repository: "


def test_a_file_saved_on_windows_reads_the_same():
    saved = b"\xef\xbb\xbf" + EXAMPLE.replace(b"\n", b"  \r\n")
    assert parse_config(saved, "f") == parse_config(EXAMPLE, "f")


def test_a_section_that_is_all_comments_is_absent():
    assert parse_config(b"version: 1\nlimits:\n  # disable: [label]\n", "f") == parse_config(b"version: 1", "f")


def test_a_file_pasted_from_a_web_page_reads_the_same():
    assert parse_config(EXAMPLE.replace(b" ", "\xa0".encode()), "f") == parse_config(EXAMPLE, "f")


@pytest.mark.parametrize("typed", ["Yes", "off", "1.10", "2024", "2024-05-01", "1:30"])
def test_text_needs_no_quotes_where_yaml_would_see_another_type(typed):
    text = f"version: 1\nrules:\n- field: Version\n  matches: {typed}\n  label:\n  - {typed}"
    [rule] = parse_config(text.encode(), "f").rules
    assert rule.patterns == rule.outcomes["label"] == (typed,)


def test_a_leading_zero_does_not_change_a_number():
    assert parse_config(b"version: 1\nfollow_up: {remind_after_days: 014}", "f").follow_up.remind_after_days == 14


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("version: 1\nlimits:\n  never_label: [“wont fix”]", "line 3: .*curly quotes"),
        ("version: 1\nrules:\n- title: é🙂\n  reply: See #12 for more", "line 4: .*`#12` as a comment"),
        ("version: 1\nrules:\n- title: *crash*", "line 3: .*in quotes"),
        ("version: 1\nrules:\n- assign: @ana", "line 3: .*in quotes"),
        ("version: 1\nrules:\n- title: a\n  reply: false", "line 4: .*remove the line"),
        ("version: 1\nfollow_up:\n  label: off", "line 3: .*remove the line"),
        ("version: 1\nlimits:\n  review: [labels]", "line 3: .*valid values: .*label, "),
        ("", "it is empty"),
        ("limits: {}", "missing required field `version`"),
        ("version: '1'", "line 1"),
        ("version: true", "line 1"),
        ("\nversion: 2", "line 2"),
        ("version: 1\nversion: 1", "line 2: the key `version` is repeated"),
        ("version: &v 1", "line 1: anchors"),
        ("version: 1\n---\nversion: 1", "line 2: .*another document"),
        ("version: 1\n\tlimits:", "line 2"),
        ("version: 1\x00", "unacceptable character"),
        ("version: " + "[" * 50, "nested too deeply"),
        ("version: 1\nlimits:\n  disable:\n    - label\n    - merge", "line 5: .*'merge'"),
        ("version: 1\ninstructions:\n  labelling: {path: a.md}", "line 3: .*`labeling`"),
        ("version: 1\nlimits:\n  disable: {a: b}", "line 3"),
        *((LABELING + path, "line 4") for path in ("a.txt", "../a.md", "/a.md", "a\\b.md", "a" * 240 + ".md")),
        *((MEMORY + name, "line [45]") for name in ("o/r.wiki.git", "https://x/o/r", "o/..")),
        ("version: 1\n" + "#" * 16_384, "larger than 16 KB"),
        ("version: 1\n# caf\udce9", "line 2: it is not UTF-8"),
    ],
)
def test_an_invalid_file_names_its_line_and_cause(text, message):
    with pytest.raises(Misconfigured, match=f"^f.yml.*{message}"):
        parse_config(text.encode(errors="surrogateescape"), "f.yml")


_TOKENS = [
    "version",
    "limits",
    "review",
    "instructions",
    "path",
    ": ",
    "1",
    "\n",
    "  ",
    "- ",
    "? ",
    "<<",
    "=",
    *"[]{},&*!'",
]


@given(st.lists(st.sampled_from([*_TOKENS, "2001-13-45", "0x_", "~"])).map("".join))
def test_any_text_is_a_config_or_a_clear_error(text):
    try:
        assert parse_config(text.encode(), "f.yml").version == 1
    except Misconfigured as error:
        assert str(error).startswith("f.yml")


async def test_two_spellings_of_the_file_are_invalid(tracker, repo):
    repo.commit({".github/issuelens.yml": "version: 1", ".github/IssueLens.YML": "version: 1"})
    with pytest.raises(Misconfigured, match="letter case"):
        await load_policy(tracker, "acme/widgets")


async def test_the_other_yaml_ending_is_not_taken_for_no_policy(tracker, repo):
    repo.commit({".github/issuelens.yaml": "version: 1\nlimits: {disable: [label]}"})
    with pytest.raises(Misconfigured, match=r"must be named issuelens\.yml"):
        await load_policy(tracker, "acme/widgets")


async def test_configured_comes_before_legacy_before_built_in(tracker, repo):
    files = {".github/label-instructions.md": "old", "new.md": "new", "area_owners.md": "root", "big.md": "x" * 65_537}
    config = LABELING + "new.md\n  planning: {path: big.md}"
    repo.commit({**files, "docs/AREA_OWNERS.md": "docs", ".github/issuelens.yml": config})
    policy = await load_policy(tracker, "acme/widgets")

    found = [await policy.instructions(domain) for domain in ("labeling", "assignment", "criticality")]

    assert [(each.source, each.content) for each in found] == [
        ("configured", "new"),
        ("legacy", "docs"),
        ("built-in", ""),
    ]
    with pytest.raises(Misconfigured, match="larger than 64 KB"):
        await policy.instructions("planning")


@pytest.mark.parametrize("name", schemas.SHAPES)
def test_the_schemas_are_current(name):
    assert schemas.path_of(name).read_text() == schemas.schema_of(name), "run `make generated`"


def test_the_example_fits_the_schema_and_a_misspelling_does_not():
    validator = jsonschema.Draft202012Validator(json.loads(schemas.schema_of("issuelens")))
    assert validator.is_valid(yaml.safe_load(EXAMPLE))
    assert not validator.is_valid({"version": 1, "limit": {}})


AREAS = """Who owns what. Ask in chat if unsure.
## Auth
- **Keywords**: login, single sign-on, 认证
- **Paths**: `src/auth/**`
- **Owners**: @ana, @acme/security
<!-- - **Owners**: @gone -->
### Sync ###
* keywords: sync; offline
* **OWNER:** @Bo
Away: @cy
"""


@pytest.mark.parametrize(
    ("text", "paths", "logins"),
    [
        ("LOGIN is slow", [], ["ana"]),
        ("用户认证失败", [], ["ana"]),
        ("a crash", ["src/Auth/jwt.py"], ["ana"]),
        ("login while offline breaks sync", [], ["Bo"]),
        ("login and sync", [], []),
        ("async blogin", [], []),
    ],
)
def test_the_strongest_area_wins(text, paths, logins):
    owners = parse_area_owners(AREAS)
    assert [owner.login for owner in owners.owners_of(text, paths)] == logins
    assert owners.away == ["cy"]


@pytest.mark.parametrize(
    ("path", "logins"),
    [
        ("src/a.py", ["ana"]),
        ("src/db/a.py", ["bo"]),
        ("src/gen/a.py", []),
        ("other.txt", []),
        ("my docs/a.md", ["cy"]),
        ("my docs/deep/a.md", []),
    ],
)
def test_the_last_codeowners_rule_wins(path, logins):
    text = "# by @x\n* @all\n/src/ @ana @acme/team a@b.example # not @gone\r\nsrc/db/** @bo\nsrc/gen/\nbroken\\"
    assert [owner.login for owner in code_owners_of(f"{text}\nmy\\ docs/* @cy", [path])] == logins


def test_a_row_of_stars_is_no_endless_search():
    assert code_owners_of(f"{'*' * 100}o @ana\n{'*a' * 40}b @bo", ["a" * 80]) == []


def test_wrapped_lines_and_nested_lists_belong_to_their_field_and_an_example_is_no_area():
    example = "```\n## Example\n- **Owners**: @you\n```\n"
    text = "## Auth\n- **Keywords**: login, single\n  sign-on\n- **Owners**:\n  - @ana (away)\n  - @bo\n\nAsk @cy.\n"
    one_line_each = "## Auth\nKeywords: login, single sign-on\nOwners: @ana (away), @bo"

    assert parse_area_owners(example + text) == parse_area_owners(one_line_each)


def test_a_label_with_decomposed_accents_is_the_label_that_it_looks_like():
    policy = "version: 1\nlimits: {never_label: [se\u0301curite\u0301]}"
    assert parse_config(policy.encode(), "f").limits.never_label == ("s\u00e9curit\u00e9",)
