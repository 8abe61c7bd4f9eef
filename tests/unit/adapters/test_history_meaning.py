"""The extra `semantic`. Only these tests load a model."""

import threading
from contextlib import closing
from pathlib import Path

import pytest

from issuelens.adapters.history import LocalHistory, embedder
from issuelens.adapters.history.embedder import OnnxEmbedder
from issuelens.adapters.store.database import Database
from issuelens.domain.errors import Misconfigured
from issuelens.domain.history.mirror import imported_repository
from issuelens.entrypoints.settings import Settings
from issuelens.entrypoints.wiring.store import make_embedder
from tests.rigs.history import invented, issue
from tests.rigs.programs import missing

REPOSITORY = imported_repository("acme/widgets")
ORIGINAL = issue(31, "The program freezes when I open a huge picture")
PARAPHRASE = issue(40, "App hangs while loading very large images")


class Watched(OnnxEmbedder):
    """The real model. It counts what it reads, and its download lasts until `arrived` is set."""

    def __init__(self):
        super().__init__()
        self.texts, self.arrived = [], threading.Event()
        self.arrived.set()

    def load(self, *, download):
        return (self.arrived.wait() if download else self.arrived.is_set()) and super().load(download=download)

    def embed(self, text):
        self.texts.append(text)
        return super().embed(text)


@pytest.fixture(scope="module")
def downloaded():
    if not OnnxEmbedder().load(download=True):
        missing("the extra `semantic` and its model")


@pytest.fixture
async def database():
    with closing(Database()) as database:
        await LocalHistory(database).remember(REPOSITORY, [*(each.issue for each in invented(30)), ORIGINAL])
        yield database


async def closest(history):
    return [each.issue.number for each in (await history.advise(REPOSITORY, PARAPHRASE)).similar[:1]]


async def test_a_report_in_other_words_is_found_once_the_model_arrives_and_nothing_waits_for_it(downloaded, database):
    model = Watched()
    model.arrived.clear()
    history = LocalHistory(database, embedder=model)
    assert await closest(history) == []

    model.arrived.set()
    await history.learn(REPOSITORY)

    best = (await history.advise(REPOSITORY, PARAPHRASE)).similar[0]
    assert (best.issue.number, best.reasons) == (31, ("says something similar in other words",))


async def test_vectors_outlive_the_process_and_the_index_and_follow_an_edit(downloaded, database, tmp_path):
    await LocalHistory(database, tmp_path, Watched()).learn(REPOSITORY)
    next(tmp_path.glob("*.index")).unlink()
    restarted = LocalHistory(database, tmp_path, model := Watched())
    assert (await closest(restarted), model.texts) == ([31], [PARAPHRASE.title])

    await restarted.remember(REPOSITORY, [issue(31, "Add a French translation")])
    await restarted.learn(REPOSITORY)

    assert (await closest(restarted), model.texts[1:]) == ([], ["Add a French translation"])


async def test_an_index_that_had_meanings_works_after_the_extra_is_removed(downloaded, database, tmp_path):
    await LocalHistory(database, tmp_path, Watched()).learn(REPOSITORY)
    advice = await LocalHistory(database, tmp_path).advise(REPOSITORY, issue(40, "Huge picture freezes"))
    assert advice.similar[0].issue.number == 31


@pytest.mark.parametrize("in_english", [0, 30])
async def test_texts_in_a_script_that_the_model_cannot_read_do_not_look_alike(downloaded, in_english):
    titles = ["税务报表有错别字", "登录页面丢失了修改", "搜索框排序不正确", "提醒邮件请求超时"]
    known = [*(each.issue for each in invented(in_english)), *(issue(n, each) for n, each in enumerate(titles, 31))]
    with closing(Database()) as database:
        history = LocalHistory(database, embedder=Watched())
        await history.remember(REPOSITORY, known)
        await history.learn(REPOSITORY)
        assert (await history.advise(REPOSITORY, issue(40, "巨幅照片让程序卡顿"))).similar == ()


async def test_the_backtest_uses_meanings(downloaded, database):
    history = LocalHistory(database, embedder=Watched())
    await history.remember(REPOSITORY, [PARAPHRASE])
    _, prediction = (await history.replay(REPOSITORY, lambda _: None))[-1]
    assert prediction.similar[0].number == 31


def test_a_folder_gives_the_same_vectors_as_the_hub(downloaded):
    from huggingface_hub import hf_hub_download

    folder = Path(hf_hub_download(embedder.DEFAULT_MODEL, "tokenizer.json", local_files_only=True)).parent
    models = [OnnxEmbedder(str(folder)), OnnxEmbedder()]
    assert all(each.load(download=False) for each in models)
    assert len({each.embed("Half a pair \ud83d, and far too long. " * 500) for each in models}) == 1


@pytest.mark.parametrize("files", [[], ["tokenizer.json", "model.onnx"]])
async def test_a_model_that_cannot_be_loaded_is_named_once_and_words_still_work(database, tmp_path, caplog, files):
    for name in files:
        (tmp_path / name).write_text("not a model")
    history = LocalHistory(database, embedder=OnnxEmbedder(str(tmp_path)))
    await history.learn(REPOSITORY)

    assert (await history.advise(REPOSITORY, issue(40, "Huge picture freezes"))).similar[0].issue.number == 31
    assert caplog.text.count(f"{tmp_path} could not be loaded") == 1


def test_the_model_is_used_when_installed_and_naming_one_needs_the_extra(monkeypatch):
    assert make_embedder(Settings()) is None
    with pytest.raises(Misconfigured, match=r"issuelens\[semantic\]"):
        make_embedder(Settings(issuelens_embedding_model="/models/mine"))
    monkeypatch.setattr(embedder, "is_installed", lambda: True)
    assert make_embedder(Settings()).name == embedder.DEFAULT_MODEL
    assert make_embedder(Settings(issuelens_embedding_model="off")) is None
