from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from issuelens.adapters.history.corpus import Corpus
from issuelens.adapters.history.index import Index
from issuelens.adapters.history.learner import likeness_of
from issuelens.adapters.history.queries import Queries
from issuelens.adapters.history.reasons import reasons
from issuelens.adapters.history.regression import unit
from issuelens.adapters.history.replay import replay
from issuelens.domain.history.mirror import Precedent, precedent_of
from issuelens.domain.tracker.issues import GHOST
from tests.rigs.history import START, invented, issue

UNRELATED = ["Dark theme for settings", "Export notes to PDF", "Crash when the disk is full", "Typo in the guide"]


def index_of(*known):
    precedents = [each if isinstance(each, Precedent) else precedent_of(each, ()) for each in known]
    return Index(Corpus().updated(precedents)).refitted()


def background(body=""):
    return [issue(number, title, body) for number, title in enumerate(UNRELATED, 1)]


def ask(index, asked):
    return index.predict([asked])[0]


def numbers(prediction):
    return [each.number for each in prediction.similar]


@pytest.fixture(scope="module")
def taught():
    return index_of(*invented(120))


def test_an_empty_history_says_nothing():
    prediction = ask(Index(), issue(1, "Anything"))
    assert (prediction.similar, prediction.labels, prediction.owners) == ((), (), ())


@pytest.mark.parametrize(
    ("first", "again"),
    [
        (("Login fails once the token has expired", ""), ("Login fails when the token expires", "")),
        (("同步大文件时应用崩溃", "上传超过两GB的文件就会崩溃"), ("同步大文件时崩溃", "上传超过两GB的文件会崩溃")),
        (("ログイン画面でパスワードが入力できない", ""), ("ログイン画面でパスワードを入力できない", "")),
        (("Приложение падает при входе в систему", ""), ("Приложение падает при входе", "")),
    ],
)
@pytest.mark.parametrize("others", [0, 4])
def test_a_near_copy_is_strong_in_any_language(first, again, others):
    best = ask(index_of(*background()[:others], issue(5, *first)), issue(6, *again)).similar[0]
    assert (best.number, best.strong) == (5, True)


@pytest.mark.parametrize("others", [0, 4])
def test_sharing_a_few_words_is_not_strong(others):
    index = index_of(*background()[:others], issue(5, "Login page is slow to load", "It takes ten seconds in the app."))
    prediction = ask(index, issue(6, "Login with a passkey", "It would be good to have this in the app."))
    assert 5 in numbers(prediction)
    assert not any(each.strong for each in prediction.similar)


def test_identifiers_match_their_parts():
    index = index_of(*background(), issue(5, "refreshAccessToken hangs"))
    assert numbers(ask(index, issue(6, "Cannot refresh my access tokens")))[0] == 5


def test_a_trace_matches_whatever_its_lines_and_addresses_and_says_so():
    def trace(line, address):
        frames = (f"    at com.acme.{name}.run({name}.java:{line})" for name in ("Pool", "Queue", "Main"))
        return "\n".join([f"IllegalStateException: buffer {address} was freed twice", *frames])

    first, again = issue(5, "It stops", trace(10, "0x7f00aa")), issue(6, "Broken since Monday", trace(99, "0x1b22cc"))
    index = index_of(*background(), first)

    assert numbers(ask(index, again))[0] == 5
    [why] = reasons(index.corpus, again, [(first, ())])
    assert why[:2] == (f"the same error: {first.body.splitlines()[0]}", "the same top stack frames")


def test_the_same_crash_stays_in_sight_among_many_reports_that_are_worded_more_alike():
    trace = "\n".join(["IOError: bad sector", *(f"    at acme.{name}.run({name}.java:1)" for name in "ABC")])
    alike = [issue(number, "Export of large notes to PDF fails") for number in range(2, 15)]
    index = index_of(issue(1, "It stops", trace), *alike)
    assert 1 in numbers(ask(index, issue(20, "Export of large notes to PDF fails", trace)))[:8]


def test_words_that_reporters_put_in_titles_weigh_more_than_words_as_rare_that_they_never_do():
    index = index_of(issue(1, "Printer", "actually"), issue(2, "Six", "printer"), issue(3, "Two", "actually"))
    assert numbers(ask(index, issue(9, "Three", "actually printer"))) == [1, 2, 3]


def test_what_a_form_or_a_template_put_there_carries_no_weight():
    form = (
        "### Steps taken\n_No response_\n- [x] I searched existing reports\n<!-- describe it -->\n"
        "Kindly attach logs.\n**Error message:**\nPaste the exception here:"
    )
    index = index_of(*background(form), issue(5, "Slow start", form))
    assert numbers(ask(index, issue(6, "Wrong timezone", form))) == []


def test_an_open_issue_comes_before_its_twin_that_was_closed_long_ago():
    closed = issue(6, "Upload stalls", state="closed", closed_at=START + timedelta(days=7))
    assert numbers(ask(index_of(issue(5, "Upload stalls"), closed), issue(90, "Upload stalls"))) == [5, 6]


def test_a_group_of_duplicates_takes_one_place_even_if_its_links_form_a_cycle():
    group = [Precedent(issue(number, "Upload stalls"), originals=(number % 3 + 1,)) for number in (1, 2, 3)]
    found = numbers(ask(index_of(*group, issue(4, "Upload is slow")), issue(9, "Upload stalls")))
    assert found[0] in (1, 2, 3) and found[1:] == [4]


def test_new_edited_and_deleted_issues_count_at_once_without_a_refit(taught):
    news = [Precedent(issue(200, "Zeppelin mode")), Precedent(issue(3, "Zeppelin docking"))]
    index = replace(taught, corpus=taught.corpus.updated(news, gone=[4]))
    old_three, old_four = (replace(each.issue, number=300) for each in invented(4)[2:])

    assert not index.due
    assert set(numbers(ask(index, issue(300, "Zeppelin")))) == {200, 3}
    assert numbers(ask(taught, old_four))[0] == 4
    assert 4 not in numbers(ask(index, old_four)) and 3 not in numbers(ask(index, old_three))


def test_enough_history_makes_the_label_and_the_owner_sure(taught):
    prediction = ask(taught, issue(200, "Printer ignores the margin", "The page comes out landscape."))
    assert [each.name for each in (*prediction.labels, *prediction.owners) if each.sure] == ["area-print", "cy"]
    assert prediction.labels[0].reason.startswith("on 10 of the 10 most similar")


def test_a_report_names_a_label_without_the_prefix_of_its_family(taught):
    reason = ask(taught, issue(200, "Cannot print the page")).labels[0].reason
    assert reason.endswith("the report names it")


def test_a_report_unlike_any_other_is_sure_of_nothing(taught):
    prediction = ask(taught, issue(200, "Hello", "Is anybody there?"))
    assert not any(each.sure for each in (*prediction.labels, *prediction.owners))


def test_little_history_only_suggests():
    [first, *_] = ask(index_of(*invented(20)), issue(200, "Printer margin on the page")).labels
    assert (first.name, first.likely, first.sure) == ("area-print", True, False)


def test_recent_practice_and_people_who_are_still_active_win():
    def handed_over(each):
        moved = each.labels == ("area-print",) and each.issue.number > 200
        return replace(each, labels=("printing",), assignees=("dee",)) if moved else each

    prediction = ask(index_of(*map(handed_over, invented(280))), issue(281, "Printer margin on the page"))
    assert (prediction.labels[0].name, prediction.owners[0].name) == ("printing", "dee")


def test_what_one_person_files_in_one_day_counts_as_one_issue():
    day = START + timedelta(days=9)
    authors = ["ana"] * 3 + ["bo", GHOST.login, GHOST.login]
    known = [issue(n, "Audit", author=each, created_at=day, labels=("audit",)) for n, each in enumerate(authors, 1)]
    assert index_of(*known).labels.shares == pytest.approx([0.5, 0.5, 0.5, 1.5, 1.5, 1.5])


def test_a_query_finds_the_topics_that_training_gave_the_same_text(taught):
    learner, own = taught.labels, invented(7)[-1].issue
    likeness = likeness_of(Queries.of(taught.corpus, [own]))[0, learner.rows]
    topics = unit((likeness * (learner.numbers != 7)) @ learner.axes)
    assert topics == pytest.approx(learner.topics[6], abs=0.02)
    assert (learner.truth[np.argsort(-learner.topics @ topics)[:10]] == learner.truth[6]).all()


def test_an_issue_is_not_told_its_own_outcome():
    own = issue(5, "Zeppelin docking", labels=("airship",), assignees=("zed",))
    prediction = ask(index_of(*invented(4), own), own)
    assert not {"airship", "zed"} & {each.name for each in (*prediction.labels, *prediction.owners)}
    assert 5 not in numbers(prediction)


def test_labels_that_automation_set_count_neither_for_nor_against():
    def automated(each):
        ours = each.labels * (each.issue.number > 80)
        return replace(each, labels=("bug", *(() if ours else each.labels)), unjudged=(*ours, "robot"))

    prediction = ask(index_of(*map(automated, invented(200))), issue(201, "Printer margin on the page toner"))
    assert {each.name for each in prediction.labels if each.likely} == {"bug", "area-print"}


def replayed(precedents, number):
    return next(prediction for step in replay(precedents) for each, prediction in step if each.issue.number == number)


def test_a_prediction_depends_neither_on_its_own_outcome_nor_on_later_or_unsettled_ones():
    past = invented(90)

    def tampered(each, **outcome):
        number = each.issue.number
        if number > 80:
            return Precedent(replace(each.issue, title=past[79].issue.title), ("x",), ("zed",), (80,))
        if number == 80:
            return Precedent(replace(each.issue, state="open", closed_at=None, labels=("x",)), ("x",), ("zed",), (1,))
        if number > 77:  # still open
            return replace(each, labels=("x",), assignees=("zed",), originals=(2,))
        return replace(each, labels=("x",)) if number > 73 else each  # under a week old

    honest = replayed(past, 80)
    assert honest.labels[0].calibrated and honest.similar[0].number == 79
    assert replayed(list(map(tampered, past)), 80) == honest
    assert replayed([replace(each, labels=("x",)) if each.issue.number == 60 else each for each in past], 80) != honest


@settings(max_examples=40)
@given(st.lists(st.tuples(st.text(max_size=20), st.text(max_size=80)), min_size=1, max_size=5))
def test_any_text_gives_scores_from_zero_to_one_best_first(texts):
    known = [issue(number, *text, labels=(text[0],)) for number, text in enumerate(texts, 1)]
    prediction = ask(index_of(*known), issue(9, *texts[0]))
    for scores in ([each.score for each in prediction.similar], [each.probability for each in prediction.labels]):
        assert scores == sorted(scores, reverse=True) and all(0 <= each <= 1 for each in scores)


def test_the_same_frames_are_named_when_the_project_was_installed_as_a_package():
    name = issue(5, "It stops").repository.partition("/")[2]
    frames = (f'  File "/v/site-packages/{name}/{each}.py", line 3, in {each}' for each in ("load", "parse"))
    trace = "\n".join(["Traceback (most recent call last):", *frames, "KeyError: 'theme'"])
    first = issue(5, "It stops", trace)

    [why] = reasons(index_of(*background(), first).corpus, issue(6, "Broken since Monday", trace), [(first, ())])

    assert "the same top stack frames" in why
