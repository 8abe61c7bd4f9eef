import io
import sys

from issuelens.entrypoints.cli.progress import showing_progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_a_terminal_gets_a_bar_and_the_message_as_text(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", terminal := Terminal())
    with showing_progress() as progress:
        progress("Replayed 1,500 of 3,000 [/issues].")
    assert "━" * 10 in terminal.getvalue() and "Replayed 1,500 of 3,000 [/issues]." in terminal.getvalue()


def test_elsewhere_each_stage_is_a_plain_line_and_counts_do_not_flood(capsys):
    with showing_progress() as progress:
        for done in range(1, 100):
            progress(f"Replayed {done} of 99 issues.")
        progress("Scoring.")
    assert capsys.readouterr() == ("", "Replayed 1 of 99 issues.\nScoring.\n")
