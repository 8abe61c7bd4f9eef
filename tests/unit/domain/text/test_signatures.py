import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from issuelens.domain.text.signatures import crash_in, is_frame, top_frames
from tests.rigs.traces import LOG_PREFIXES, TRACES, trace

HOME = "acme/widgets"


def same(one, other, repository=HOME):
    ours, theirs = crash_in(one, repository), crash_in(other, repository)
    return ours.in_project and ours.has_frames_of(theirs) and ours.has_error_of(theirs)


@pytest.mark.parametrize("language", TRACES)
def test_a_crash_is_known_by_the_projects_frames_behind_any_prefix(language):
    for prefix in LOG_PREFIXES:
        pasted = f"I get this error:\n```\n{trace(language, line=57, prefix=prefix)}\n```".replace("\n", "\r\n")

        assert crash_in(pasted, HOME).error, prefix
        assert same(trace(language), pasted), prefix
        assert not same(trace(language, "save"), pasted), prefix


def test_a_translated_message_is_the_same_error():
    assert same(trace("dotnet"), trace("dotnet in German"))
    assert not same(trace("dotnet").replace("NullReference", "Argument"), trace("dotnet in German"))


def test_another_error_in_the_same_frames_is_another_crash():
    assert not same(trace("node"), trace("node").replace("SyntaxError: Unexpected end", "TypeError: Bad kind"))


def test_an_unknown_library_does_not_hide_its_caller():
    one, other = (trace("java", name).replace("com.google.gson", "net.obscure.json") for name in ("load", "save"))

    assert not same(one, other)


def test_an_installed_copy_of_the_project_is_the_project():
    installed = trace("python").replace("/home/u/app/", "/v/lib/python3.12/site-packages/widgets/")

    assert top_frames(installed, "acme/python-widgets")[0] == "load"
    assert top_frames(installed, "acme/gadgets") == ()


def test_a_panic_without_a_backtrace_is_known_by_its_line():
    new, elsewhere = (trace("rust", line=line).partition("stack back")[0] for line in (41, 90))

    assert same(new, "thread 'main' panicked at 'called `Option::unwrap()` on a `None` value', audio/volume.rs:41:5")
    assert not same(new, elsewhere)


@pytest.mark.parametrize(
    "line",
    [
        "We met at 10:30",
        "#1 is the first step (see below)",
        "at least (I think) twice",
        "1: open the app",
        "see a.go:12",
    ],
)
def test_prose_is_no_frame(line):
    assert not is_frame(line)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from([line for name in TRACES for line in trace(name).splitlines()]), max_size=12))
def test_any_jumble_of_lines_is_the_same_crash_as_itself(lines):
    if crash := crash_in("\n".join(lines), HOME):
        assert crash.has_frames_of(crash)
