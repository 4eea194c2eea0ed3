import csv

import numpy as np
import pytest

from hardwon.search import matrix as matrix_module
from hardwon.search.embedder import OnnxEmbedder
from hardwon.search.matrix import Matrix
from tests.search.support import exact, named, points, unit
from tests.support import SHARED, needs_public_data


def filled(rows):
    matrix = Matrix(rows.shape[1])
    for start in range(0, len(rows), 2000):
        chunk = rows[start : start + 2000]
        matrix.put([str(n) for n in range(start, start + len(chunk))], chunk)
    return matrix


def share_of_exact_top_ten(rows, queries):
    matrix = filled(rows)
    best = [np.argsort(-np.vecdot(rows, query))[:10] for query in queries]
    return np.mean([[str(n) in matrix.nearest(q, 10) for n in top] for q, top in zip(queries, best, strict=True)])


@pytest.mark.slow
@needs_public_data
def test_a_large_matrix_finds_98_percent_of_the_exact_top_ten():
    with (SHARED / "data/reuse/banking77-train.csv").open(newline="") as file:
        real = unit(OnnxEmbedder().embed([row["text"] for row in csv.DictReader(file)][::25]))
    queries, others = real[::16], np.delete(real, np.s_[::16], axis=0)
    a, b, c = others[np.random.default_rng(0).integers(len(others), size=(3, 30_000))]
    assert share_of_exact_top_ten(unit(a + 0.6 * b - 0.3 * c), queries) >= 0.98


def test_rows_whose_signs_all_agree_are_still_told_apart():
    rows = points(20_000, width=256, around=6.0)
    queries = unit(rows[:200].reshape(20, 10, -1).sum(axis=1))
    assert share_of_exact_top_ten(rows, queries) >= 0.98


def test_a_large_matrix_follows_replacements_and_removals(monkeypatch):
    monkeypatch.setattr(matrix_module, "EXACT_UP_TO_BYTES", 10_000)
    monkeypatch.setattr(matrix_module, "shortlist_size", lambda rows, k: 20)
    rows = points(3000, width=100)
    matrix, held = filled(rows), named(rows, "")
    for n in range(0, 3000, 3):
        matrix.discard(str(n))
        del held[str(n)]
    replaced = named(points(50, seed=1, width=100), "")
    matrix.put(list(replaced), np.array(list(replaced.values())))
    held |= replaced
    assert len(matrix) == len(held)
    for id in [*replaced, "2998", "2999"]:
        assert matrix.nearest(held[id], 1) == {id: pytest.approx(1, abs=1e-4)}
    assert "300" not in matrix.nearest(rows[300], 10)


def test_a_large_matrix_gives_all_that_is_asked_for_even_among_equal_rows():
    rows = np.repeat(points(2, width=512), 5000, axis=0)
    assert len(filled(rows).nearest(rows[0], 7000)) == 7000


def test_a_small_matrix_is_exact():
    rows, query = points(5000), points(1, seed=1)[0]
    assert set(filled(rows).nearest(query, 100)) == set(exact(named(rows, ""), query, 100))


def test_the_nearest_are_found_when_every_sampled_row_is_nearer_than_the_rest():
    query = points(1, width=16)[0]
    rows = points(4000, seed=1, width=16)
    rows[::16] = unit(query + 0.1 * rows[::16])
    assert set(filled(rows).nearest(query, 300)) == set(exact(named(rows, ""), query, 300))


def test_a_large_matrix_is_searched_along_a_single_axis_and_along_its_centre():
    rows = np.zeros((5000, 512), np.float32)
    rows[:, 0] = 1
    assert list(filled(rows).nearest(rows[0], 2).values()) == pytest.approx([1, 1], abs=1e-4)
    rows[1234] = np.eye(512)[7]
    assert filled(rows).nearest(rows[1234], 1) == {"1234": pytest.approx(1, abs=1e-4)}


def test_sparse_rows_are_found_by_the_few_places_that_they_share_with_the_query():
    chance, rows = np.random.default_rng(0), np.zeros((8000, 1024), np.float32)
    np.put_along_axis(rows, chance.integers(1024, size=(8000, 12)), 1, axis=1)
    queries = np.zeros((20, 1024), np.float32)
    for query, row in zip(queries, rows, strict=False):
        query[np.flatnonzero(row)[:6]] = 1
    matrix = filled(unit(rows))
    for query in unit(queries):
        best = np.sort(unit(rows) @ query)[-10:]
        assert sorted(matrix.nearest(query, 10).values()) == pytest.approx(best.tolist(), abs=1e-4)
