import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest
from huggingface_hub import hf_hub_download

import hardwon
from hardwon.errors import EmbedderUnavailable
from hardwon.search import embedder
from hardwon.search.embedder import OnnxEmbedder
from hardwon.search.service import Search

TEXTS = ["Refund order 17", "Give the customer their money back", "Compile the kernel", "Refund order 18", ""]


def returning(*answers):
    answers = iter(answers)
    return Search(SimpleNamespace(name="mine", embed=lambda texts: next(answers)))


def test_texts_of_like_meaning_are_nearer():
    refund, money_back, kernel = Search(OnnxEmbedder()).embed(TEXTS[:3])
    assert refund @ refund == pytest.approx(1, abs=1e-6)
    assert refund @ money_back > refund @ kernel + 0.2


def test_a_text_has_one_vector_whether_alone_in_a_batch_or_in_a_thread():
    model, texts = OnnxEmbedder(), [*TEXTS, TEXTS[0], "lone \ud800 \x00", "long " * 100_000]
    with ThreadPoolExecutor(4) as pool:
        alone = np.vstack(list(pool.map(lambda text: model.embed([text]), texts)))
    np.testing.assert_allclose(model.embed(texts), alone, atol=1e-5)


def test_changing_a_returned_vector_does_not_change_the_next():
    model = OnnxEmbedder()
    model.embed(["again"])[:] = 0
    assert model.embed(["again"]).any()


def test_a_model_in_a_folder_is_named_by_its_content(tmp_path):
    (tmp_path / "copy").symlink_to(embedder.download())
    model = OnnxEmbedder(tmp_path / "copy")
    assert model.name == OnnxEmbedder(embedder.download()).name
    assert Search(model).embed(TEXTS[:1])[0] @ Search(OnnxEmbedder()).embed(TEXTS[:1])[0] > 0.98


def folder_with(model_file, folder):
    """As `download-model` leaves it: with the quantised file, or with the full one in the first release."""
    for name in (model_file, embedder.TOKENIZER_FILE):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(hf_hub_download(embedder.REPOSITORY, name, revision=embedder.REVISION))
    return folder


@pytest.mark.slow
def test_what_the_full_model_stored_is_searched_by_the_quantised_one(open_store, tmp_path, caplog):
    with open_store(embedder_path=folder_with(embedder.MODEL_FILE, tmp_path / "full")) as store:
        for text in TEXTS[1:3]:
            store.cards.add(text, scope="general")
    store = open_store(embedder_path=folder_with(embedder.QUANTISED_FILE, tmp_path / "quantised"))
    assert store.recall("Reimburse the buyer").prompt.splitlines()[1:] == [f"- {TEXTS[1]}"]
    assert (store.reindex(), caplog.text) == (0, "")


@pytest.mark.slow
def test_a_machine_that_has_only_the_full_model_and_no_network_still_embeds(monkeypatch, tmp_path, caplog):
    quantised, snapshot = Search(OnnxEmbedder()).embed(TEXTS), embedder.download()
    folder_with(embedder.MODEL_FILE, tmp_path / snapshot.relative_to(snapshot.parents[2]))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", Mock(side_effect=OSError("no route")))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    assert min(np.vecdot(Search(OnnxEmbedder()).embed(TEXTS), quantised)) > 0.98
    assert "hardwon download-model" in caplog.text


def test_a_folder_without_a_sound_model_is_named_in_the_error(tmp_path):
    with pytest.raises(EmbedderUnavailable, match=f"No embedding model in {tmp_path}"):
        Search(OnnxEmbedder(tmp_path)).embed(["x"])
    (tmp_path / "onnx").mkdir()
    (tmp_path / "onnx/model.onnx").write_text("cut short")
    with pytest.raises(EmbedderUnavailable, match=f"Could not load the embedding model in {tmp_path}"):
        Search(OnnxEmbedder(tmp_path)).embed(["x"])


def test_a_failed_download_warns_once_and_is_retried_only_after_a_while(monkeypatch, tmp_path, caplog):
    cache, attempts, now = embedder.download().parents[2], [], [0]

    def refuse(*file, **_):
        attempts.append(file)
        raise OSError("no route")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(embedder, "time", SimpleNamespace(monotonic=lambda: now[0]))
    search = Search(OnnxEmbedder())
    assert [search.try_embed(["x"]) for _ in range(5)] == [None] * 5
    assert (len(attempts), len(caplog.records)) == (1, 1)
    assert "no route" in caplog.text
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cache))
    now[0] += embedder.RETRY_SECONDS
    assert search.try_embed(["x"]).shape == (1, 384)


def test_what_an_embedder_raises_is_kept_as_the_cause():
    with pytest.raises(EmbedderUnavailable, match="'mine' failed: ZeroDivisionError") as raised:
        Search(SimpleNamespace(name="mine", embed=lambda texts: 1 / 0)).embed(["x"])
    assert isinstance(raised.value.__cause__, ZeroDivisionError)


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ([1, 2], "shape"),
        ([[1, 2]], "shape"),
        ([[], []], "shape"),
        (None, "shape"),
        ([[1, 2], [3]], "shape"),
        ([[1, 2], [3, float("nan")]], "NaN"),
        ([["a"], ["b"]], "convert"),
    ],
)
def test_an_answer_that_is_not_one_vector_for_each_text_is_refused(answer, cause):
    with pytest.raises(EmbedderUnavailable, match=cause):
        returning(answer).embed(["x", "y"])


def test_a_width_that_changes_between_calls_is_refused():
    search = returning([[3, 4]], [[1, 2, 3]])
    np.testing.assert_allclose(search.embed(["x"]), [[0.6, 0.8]])
    with pytest.raises(EmbedderUnavailable, match="width changed from 2 to 3"):
        search.embed(["x"])


@pytest.mark.parametrize("given", [SimpleNamespace(embed=len), SimpleNamespace(name="", embed=len), len, "minilm"])
def test_an_embedder_needs_a_name_and_a_method(given):
    with pytest.raises(hardwon.InvalidInput, match="`name`"):
        Search(given)


OPEN_500_TIMES = """
import os, sys
connections = []
sys.addaudithook(lambda event, _: event in ("socket.connect", "socket.getaddrinfo") and connections.append(event))
from hardwon.db.database import Database
from hardwon.search.embedder import OnnxEmbedder
from hardwon.search.service import Search
assert not {"onnxruntime", "huggingface_hub"} & set(sys.modules)

def use(text):
    db, search = Database(sys.argv[1]), Search(OnnxEmbedder())
    query = search.embed([text])[0]
    with db.read("a") as session:
        search.nearest(session, "cards", ["shop"], query, 5)
    db.close()
    return len(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd"))

assert len({use(f"task {n % 20}") for n in range(500)}) == 1
assert not connections
if (child := os.fork()) == 0:
    os._exit(len(OnnxEmbedder().embed(["in a child", "after the fork"])) - 2)
assert os.waitpid(child, 0)[1] == 0
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="counts threads and files in /proc")
def test_500_opens_connect_to_nothing_leak_nothing_and_write_nothing_at_home(new_location, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    environment = {"HOME": str(home), "HF_HUB_CACHE": str(embedder.download().parents[2]), "PATH": os.defpath}
    subprocess.run([sys.executable, "-c", OPEN_500_TIMES, new_location()], env=environment, check=True, timeout=120)
    assert list(home.iterdir()) == []
