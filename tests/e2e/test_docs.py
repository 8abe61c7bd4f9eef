"""The manual stays in step with the code."""

import json
import re
import shlex
import subprocess
import sys

import msgspec
import pytest
from markdown_it import MarkdownIt

from issuelens.adapters.archive import read_archive
from issuelens.domain.policy import parse_config
from issuelens.domain.sandbox.operator import parse_operator
from issuelens.domain.triage.owner_files import parse_area_owners
from issuelens.entrypoints.cli import build_app
from issuelens.entrypoints.settings import Settings, load_settings
from tests.rigs import cli_reference
from tests.rigs.programs import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def text_of(name):
    return (ROOT / name).read_text(encoding="utf-8")


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(text_of(page))


def examples(language, pages=PAGES):
    return [token.content for page in pages for token in tokens(page) if token.info == language]


def anchors(page):
    parsed = tokens(page)
    headings = (parsed[index + 1] for index, token in enumerate(parsed) if token.type == "heading_open")
    titles = ("".join(child.content for child in heading.children) for heading in headings)
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


def output_of(*arguments):
    return subprocess.check_output([sys.executable, *arguments], cwd=ROOT, encoding="utf-8")


@each_page
def test_links_lead_somewhere(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    for link in filter(None, (each.attrGet("href") or each.attrGet("src") for each in inline)):
        if "://" not in link:
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link


def test_the_readme_lists_every_page():
    readme = text_of("README.md")
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in readme] == []


def test_every_command_shown_is_one_that_the_program_takes():
    blocks = [token.content for page in set(PAGES) - {cli_reference.PATH} for token in tokens(page) if token.info]
    lines = re.findall(r"(?m)^(?:\$ )?issuelens (.+)", "\n".join(blocks).replace("\\\n", ""))
    assert len(lines) > 20
    for line in lines:
        build_app().parse_args(shlex.split(re.split(r"\s[#|>&]", line)[0]), exit_on_error=False)


def test_every_flag_and_setting_that_is_named_exists():
    manual = "\n".join(text_of(page) for page in PAGES if page.name != "benchmarks.md")
    flags = set(re.findall(r"`(--[a-z][a-z-]*)", manual))
    assert len(flags) > 20
    assert flags - set(re.findall(r"`(--[a-z-]+)", text_of(cli_reference.PATH))) == set()

    workflows = "\n".join(map(text_of, [*ROOT.glob("examples/workflows/*"), *ROOT.glob(".github/workflows/*")]))
    workflows += text_of("deploy/azure.yaml")
    setting = re.compile(r"\bISSUELENS_(?!VAULT_)\w+")
    assert set(setting.findall(manual)) - set(setting.findall(text_of("docs/settings.md") + workflows)) == set()


def test_the_files_shown_are_ones_that_the_program_reads(tmp_path):
    policies = [each for each in examples("yaml") if "instructions:" in each]
    assert len(policies) > 2
    for policy in policies:
        parse_config(policy.encode(), "issuelens.yml")
    for document in examples("json"):
        json.loads(document)

    operator = re.search(r"(?s)<<'END'\n(.*?)END", text_of("docs/coding-loop.md"))[1]
    assert list(parse_operator(operator.encode(), "operator.yml").repositories) == ["acme/widgets"]
    [owners] = examples("markdown", ["docs/policy.md"])
    assert list(parse_area_owners(owners).away) == ["first-choice"]
    (tmp_path / "issues.json").write_text(*examples("json", ["docs/history.md"]), encoding="utf-8")
    assert [issue.number for issue in read_archive(tmp_path / "issues.json", "owner/repo")[0]] == [7]


def test_the_command_line_reference_is_current():
    assert text_of(cli_reference.PATH) == cli_reference.reference(), "run `make generated`"


def test_the_settings_reference_has_every_setting_with_its_default():
    rows = dict(re.findall(r"(?m)^\| `(\S+)` \|(?: `(\S+)`)? \|", text_of("docs/settings.md")))
    families = {"VAULT": "ISSUELENS_VAULT_<NAME>", "OTEL": "OTEL_*"}
    assert set(rows) == {families.get(each.encode_name, each.encode_name) for each in msgspec.structs.fields(Settings)}
    shown = {each.name for each in msgspec.structs.fields(Settings) if rows.get(each.encode_name)}
    assert shown >= {name for name, default in msgspec.structs.asdict(Settings()).items() if default}
    assert load_settings(ROOT / ".env.example", rows) == Settings()


def test_the_readme_shows_what_the_demo_prints():
    shown = examples("text", ["README.md"])[0]
    printed = output_of("-m", "issuelens", "demo")
    assert [line for line in shown.splitlines() if line != "…" and line not in printed.splitlines()] == []


def test_the_example_role_writes_once():
    assert output_of("examples/new_role.py").splitlines() == [
        "Comments after the first apply: 1",
        "Comments after the second apply: 1",
    ]


def test_the_architecture_names_real_files():
    paths = re.findall(r"`((?:domain|ports|application|adapters|entrypoints)/\S*)`", text_of("docs/architecture.md"))
    assert len(paths) > 10
    assert [path for path in paths if not (ROOT / "src/issuelens" / path).exists()] == []
