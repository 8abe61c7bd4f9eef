"""Threads, what a reporter is shown, and what must be earned."""

import random
import tracemalloc
from datetime import timedelta

import numpy as np
import pytest
from msgspec.structs import replace

from issuelens.adapters.history.corpus import Corpus
from issuelens.adapters.history.index import Index
from issuelens.adapters.history.postings import Postings, Texts
from issuelens.adapters.history.ranking import Ranking
from issuelens.adapters.history.reasons import reasons
from issuelens.adapters.history.regression import regress
from issuelens.adapters.history.replay import replay
from issuelens.adapters.history.text import Document
from issuelens.adapters.history.training import poor_record
from issuelens.adapters.history.weights import RANKING
from issuelens.domain.history.advice import Record, Suggestion
from issuelens.domain.history.backtest import Neighbour, Prediction
from issuelens.domain.history.mirror import Precedent
from issuelens.domain.history.threads import Remark
from issuelens.domain.policy import Config
from issuelens.domain.tracker.issues import User
from issuelens.domain.triage.rehearsal import replayed_writes
from tests.rigs.history import START, invented, issue
from tests.unit.adapters.test_history_index import ask, background, index_of, numbers

FORM = "### Checks\n- [x] I searched first\n### What happened?\n{}\n### System\nWindows\n### Logs\n_No response_"
TRACE = "\n".join(["IOError: bad sector", *(f"    at com.acme.{name}.run({name}.java:1)" for name in ("Tape", "Pool"))])
VAGUE, ASKED = issue(5, "It stops now and then"), issue(9, "Died overnight", TRACE)


def remark(text, day=6, **fields):
    at = START + timedelta(days=day)
    return Remark(id=int(day), created_at=at, updated_at=at, text=text, **fields)


def test_a_trace_in_a_comment_is_found_and_named():
    thread = (remark("Can you send a log?"), remark(TRACE, day=7))
    index = index_of(*background(), Precedent(VAGUE, remarks=thread))
    assert numbers(ask(index, ASKED)) == [5]
    [why] = reasons(index.corpus, ASKED, [(VAGUE, thread)])
    assert why[0] == "the same error in a comment: IOError: bad sector"
    assert list(index.relevance(issue(0, "sector"))) == [5]


@pytest.mark.parametrize(
    "said", [remark(TRACE, ours=True), remark(TRACE, author=User("ci", is_bot=True)), remark("> IOError: bad sector")]
)
def test_what_bots_say_and_what_is_quoted_is_not_read(said):
    assert numbers(ask(index_of(*background(), Precedent(VAGUE, remarks=(said,))), ASKED)) == []


def test_a_comment_counts_at_once_follows_its_edited_issue_and_goes_when_deleted():
    index, found = index_of(*background(), VAGUE), []
    edited = replace(VAGUE, title="It halts")
    for each in (
        Precedent(VAGUE, remarks=(remark(TRACE),)),
        Precedent(edited, remarks=(remark(TRACE),)),
        Precedent(edited),
    ):
        index = replace(index, corpus=index.corpus.updated([each]))
        found.append((numbers(ask(index, ASKED)), numbers(ask(index.refitted(), ASKED))))
    assert found == [([5], [5]), ([5], [5]), ([], [])]


@pytest.mark.parametrize(("day", "found"), [(99, True), (100.5, False)])
def test_the_replay_reads_a_thread_as_it_stood_even_within_one_step(day, found):
    past = invented(104)
    past[4] = Precedent(VAGUE, remarks=(remark(TRACE, day=day),))
    past[99] = Precedent(issue(100, ASKED.title, TRACE))
    past = [Precedent(each.issue, remarks=each.remarks) for each in past]
    [step] = (step for step in replay(past) if any(each.number == 100 for _, each in step))
    assert step[-1][1].number == 101
    assert [numbers(each) for _, each in step if each.number == 100] == [[5] * found]


@pytest.fixture(scope="module")
def forms():
    filled = (
        replace(each.issue, title=f"[Bug]: {each.issue.title}", body=FORM.format(each.issue.body))
        for each in invented(120)
    )
    return index_of(*(replace(each, labels=(), assignees=()) for each in filled))


@pytest.mark.parametrize(
    ("first", "title", "said", "shared"),
    [
        (
            "Invoice total is rounded down in the PDF",
            "wrong total",
            "In the PDF the invoice total is rounded down",
            "invoice",
        ),
        ("PDFで請求書の合計が切り捨てられる", "合計が違う", "請求書の合計がPDFでは切り捨てられます", "請求書の合計が"),
        ("PDF中的发票总额被向下取整", "总额错误", "在PDF里，发票总额被向下取整了", "发票总额被向下取整"),
    ],
)
def test_a_form_that_restates_a_title_is_shown_its_original(forms, first, title, said, shared):
    original, asked = issue(121, first), issue(130, f"[Bug]: {title}", FORM.format(said))
    index = replace(forms, corpus=forms.corpus.updated([Precedent(original)]))
    assert [each.number for each in ask(index, asked).similar if each.strong] == [121]
    [[why]] = reasons(index.corpus, asked, [(original, ())])
    assert shared in why and not {"the", "is", "in"} & set(why.lower().replace(",", "").split())


@pytest.mark.parametrize(
    ("first", "more", "title", "said"),
    [
        (
            "Nightly backup leaves out attachments",
            "Found out while restoring, after our disk died.",
            "incomplete archive",
            "Attachments are left out of the nightly backup",
        ),
        ("PDF中的发票总额被向下取整", "应该是一百零一，却显示一百。", "金额不对", "发票总额在PDF里被向下取整了"),
        (
            "ユーザーを削除してもアイコンが表示されたままになる",
            "",
            "幽霊",
            "削除したユーザーのアイコンがまだ表示されています",
        ),
    ],
)
def test_a_restatement_may_change_the_order_and_the_grammar(forms, first, more, title, said):
    index = replace(forms, corpus=forms.corpus.updated([Precedent(issue(121, first, more))]))
    asked = issue(130, f"[Bug]: {title}", FORM.format(said))
    assert [each.number for each in ask(index, asked).similar if each.strong] == [121]


def test_japanese_reports_that_share_only_their_endings_are_not_similar():
    index = index_of(*background(), issue(5, "フォームが止まっています"))
    assert ask(index, issue(9, "プログラムが間違っています")).similar == ()


def test_an_empty_form_matches_nothing_not_even_another(forms):
    empty = issue(121, "[Bug]: ", FORM.format("_No response_"))
    index = replace(forms, corpus=forms.corpus.updated([Precedent(empty)]))
    assert ask(index, replace(empty, number=122)).similar == ()


def test_issues_that_share_only_words_such_as_the_are_not_similar():
    assert ask(index_of(issue(1, "The toner is in the way")), issue(2, "This is the wrong font")).similar == ()


def test_a_tracker_whose_duplicates_point_at_closed_issues_learns_so():
    def closed_weight(ranking):
        return ranking.weights[list(RANKING).index("closed")]

    past = []
    for day in range(1, 61, 3):
        fixed = {"state": "closed", "closed_at": START + timedelta(days=day, hours=1)}
        title = f"Upload stalls at step{day}x"
        past += [Precedent(issue(day, title, **fixed)), Precedent(issue(day + 1, title))]
        past.append(Precedent(issue(day + 2, title, state="closed"), originals=(day,)))
    index = index_of(*past)
    assert closed_weight(index.ranking) > closed_weight(Ranking.shipped()) + 1


def test_an_owner_is_only_suggested_where_most_such_issues_are_taken_by_nobody():
    chance = random.Random(0)
    past = [each if chance.random() < 0.4 else replace(each, assignees=()) for each in invented(240)]
    past = [replace(each, labels=(), issue=replace(each.issue, assignees=each.assignees)) for each in past]
    owner = ask(index_of(*past), issue(300, "Printer ignores the margin", "The page comes out landscape.")).owners[0]
    assert (owner.name, owner.confident, owner.sure) == ("cy", True, False)
    assert owner.held_back.startswith(f"only {owner.record.right} of {owner.record.out_of}")


def test_an_owner_is_only_suggested_on_too_few_cases():
    owner = ask(index_of(*invented(55)), issue(300, "Printer margin toner", "page landscape spooler")).owners[0]
    assert (owner.confident, owner.held_back) == (True, "history has too short a record here")


@pytest.mark.parametrize(
    ("guesses", "record"),
    [
        ("+-+-+-+-+-+", None),
        ("+---" * 3, Record(3, 12)),
        ("++-" * 60, Record(120, 180)),
        ("+" * 100 + "-" * 10, Record(10, 20)),
    ],
    ids=["bad luck", "mostly wrong", "long mediocre", "practice changed"],
)
def test_a_label_is_held_to_a_poor_record_but_not_to_bad_luck(guesses, record):
    assert poor_record([each == "+" for each in guesses]) == record


def test_what_would_be_written_follows_the_rules_of_triage():
    def guess(name, record=None):
        return Suggestion(name, 0.95, "", calibrated=True, record=record)

    past = [(Precedent(issue(number, "Upload stalls")), Prediction(number)) for number in (1, 2, 3)]
    similar = tuple(Neighbour(number, 0.3, number != 3, None) for number in (1, 2, 3))
    labels = (guess("bug", Record(9, 10)), guess("p1", Record(5, 10)), guess("lgtm"), guess("duplicate"))
    case = Precedent(issue(9, "Sending hangs", "Like #2.")), Prediction(9, similar, labels, (guess("ana"),))
    *_, writes = replayed_writes([*past, case], Config(version=1))
    assert (writes.labels, writes.assignees, [each.issue.number for each in writes.shown]) == (("bug",), ("ana",), [1])


def test_a_batch_gets_the_answers_that_each_issue_gets_alone():
    past = invented(100)
    index = Index(Corpus().updated(past)).refitted()
    asked = [each.issue for each in past[40:]]
    for together, alone in zip(index.predict(asked), (ask(index, each) for each in asked), strict=True):
        assert together.similar[0].score == pytest.approx(alone.similar[0].score, abs=1e-3)
        assert together.labels[0].probability == pytest.approx(alone.labels[0].probability, abs=2e-3)


def test_products_are_those_of_the_full_tables_for_rare_and_common_terms_alike():
    table = np.random.default_rng(0).random((90, 60)) < np.linspace(0.01, 0.6, 60)
    documents = [Document(np.flatnonzero(row).astype(np.uint32), np.ones(row.sum(), np.uint8)) for row in table]
    texts = Texts(Postings.of(documents[:70]), Postings.of(documents[70:], 70), 90)
    assert (texts.products(Postings.of(documents[:30]), 30) == table[:30].astype(int) @ table.T).all()


def test_products_take_little_more_memory_than_their_result():
    """Each query shares a term with every row, as every comment does with its everyday words."""
    documents = [Document(np.arange(1500, dtype=np.uint32), np.ones(1500, np.uint8))] * 2000
    texts, queries = Texts(Postings.of(documents), rows=2000), Postings.of(documents[:2])
    tracemalloc.start()
    assert (texts.products(queries, 2) == 1500).all()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000_000


def test_the_regression_factors_its_kernel_across_blocks():
    points = np.random.default_rng(0).standard_normal((450, 20), np.float32) / 5
    kernel, truth = points @ points.T + np.eye(450, dtype=np.float32), np.float32(points[:, :2] > 0)
    expected = np.linalg.cholesky(kernel)
    coefficients, _ = regress(factor := kernel.copy(), truth, np.ones_like(truth), np.arange(450))
    assert np.allclose(np.tril(factor), expected, atol=1e-4)
    assert ((points @ points.T @ coefficients > 0.4) == truth).mean() > 0.75
