"""Follows docs/walkthrough.md from top to bottom, on the demo's project behind the simulator."""

import re
import shlex
from itertools import pairwise
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from issuelens.adapters.in_memory.sample import sample_tracker
from issuelens.adapters.in_memory.sample.backlog import file_a_thin_report
from tests.rigs.clones import clone_of
from tests.rigs.github import Simulator, call_cli, cli_environment
from tests.rigs.programs import ROOT
from tests.rigs.runner import Runner

POLICY = Path(".github/issuelens.yml")
MAINTAINER = "demo-heron"
RUN_ID = re.compile(r"\b[0-9a-f]{16}\b")
DATE = re.compile(r"\d{4}-\d\d-\d\d")


class Reader:
    """Does what the page says, and fails where the product does something else."""

    def __init__(self, github, repo, folder):
        self.repo = repo
        token = github.accounts.issue("personal", MAINTAINER)
        self.environment = cli_environment(github, folder / "home", GH_TOKEN=token)
        self.runner = Runner(github, repo, folder, in_process=True)
        self.run_ids = {}
        """The real id for each one on the page."""

    def type(self, command, shown):
        if command.endswith("git push"):
            self.repo.commit({str(path): path.read_text() for path in POLICY.parent.rglob("*.yml")})
            return
        settings, _, arguments = RUN_ID.sub(lambda id_: self.run_ids[id_[0]], command).partition("issuelens ")
        done = call_cli(self.environment | dict(each.split("=") for each in settings.split()), *shlex.split(arguments))
        assert done.returncode == 0, done.stderr
        match = re.fullmatch(pattern_for(shown), DATE.sub("DATE", done.stdout))
        assert match, f"The page is out of date. `{command}` now prints:\n{done.stdout}"
        self.run_ids |= zip(RUN_ID.findall(shown), match.groups(), strict=True)

    def workflow(self, event):
        job = self.runner.example("issue-loop.yml", *event)
        assert job.code == 0, job.log
        return job

    def receive_a_thin_report(self, reply):
        issue = file_a_thin_report(self.repo)
        job = self.workflow(self.runner.opened(issue))
        [comment] = self.repo.comments[issue.number].values()
        assert comment.body.startswith(reply)
        assert "needs-info" in self.names_on(issue.number)
        assert "demo-wren" in job.summary

    def comment(self, words, number, gained):
        assert gained not in self.names_on(number)
        comment = self.repo.comment(number, words, by=MAINTAINER)
        self.workflow(self.runner.commented(comment))
        assert gained in self.names_on(number)
        assert [each.content for each in self.repo.reactions[number, comment.id]] == ["eyes"]

    def names_on(self, number):
        return (*self.repo.issues[number].labels, *self.repo.issues[number].assignees)


def pattern_for(shown):
    lines = DATE.sub("DATE", shown).splitlines(keepends=True)
    return "".join(r"(?:.*\n)+?" if line == "…\n" else RUN_ID.sub("([0-9a-f]{16})", re.escape(line)) for line in lines)


@pytest.mark.timeout(300)
def test_the_walkthrough_shows_what_happens(tmp_path, monkeypatch):
    sample = sample_tracker()
    repo = sample.repository
    repo.commit({str(POLICY): None})  # the reader has yet to run `init`
    blocks = MarkdownIt().parse((ROOT / "docs/walkthrough.md").read_text(encoding="utf-8"))

    with Simulator(sample.tracker) as github:
        monkeypatch.chdir(clone_of(tmp_path / "clone", f"{github.server_url}/{repo.info.name}.git"))
        reader = Reader(github, repo, tmp_path)
        for before, block in pairwise(blocks):
            if block.info == "console":
                for step in re.split(r"(?m)^\$ ", block.content)[1:]:
                    reader.type(*step.split("\n", 1))
            elif block.info == "yaml":
                POLICY.write_text(POLICY.read_text() + block.content)
            elif expected := re.search(r"expects #(\d+) to have: (\S+)", before.content):
                reader.comment(block.content, int(expected[1]), expected[2])
            elif block.info == "text":
                reader.receive_a_thin_report(block.content)

    assert repo.originals == {414: 388}
    assert repo.issues[419].assignees == ("demo-wren",)


def test_the_triage_page_opens_with_the_walkthroughs_preview():
    preview = (ROOT / "docs/triage.md").read_text(encoding="utf-8").split("```")[1]
    assert preview in (ROOT / "docs/walkthrough.md").read_text(encoding="utf-8")
