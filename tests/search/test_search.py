"""What holds on both databases."""

import os
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import select

import hardwon
from hardwon.db.tables.vectors import vectors as table
from hardwon.search import postgres
from hardwon.search.service import Entry
from tests.search.support import exact, named, points

QUERY = points(1, seed=99)[0]


def test_the_nearest_come_first_with_their_cosines(process):
    vectors = named(points(200))
    process.put(vectors)
    found = process.nearest(QUERY)
    assert list(found) == exact(vectors, QUERY, 10)
    assert found == pytest.approx({id: vectors[id] @ QUERY for id in found}, abs=1e-6)


def test_a_search_stays_in_its_tenant_space_and_buckets(process):
    process.put({"shop": QUERY})
    process.put({"odd": QUERY}, 'it\'s 100% {odd}, "NULL" \\ :x \x00')
    process.put({"bank": QUERY}, "bank")
    process.put({"decision": QUERY}, space="decisions")
    process.put({"theirs": QUERY}, tenant="b")
    assert set(process.nearest(QUERY, buckets=["shop", "bank", "shop", "empty"])) == {"shop", "bank"}
    assert set(process.nearest(QUERY, buckets=['it\'s 100% {odd}, "NULL" \\ :x \x00'])) == {"odd"}
    assert set(process.nearest(QUERY, 10**12, buckets=None)) == {"shop", "bank", "odd"}
    assert process.nearest(QUERY, buckets=[]) == process.nearest(QUERY, 0) == {}


def test_a_few_far_rows_are_found_beside_thousands_of_near_ones(process):
    near = named(points(5000, around=5 * QUERY))
    process.put(near)
    process.put(named(points(5, around=-5 * QUERY), "b"), tenant="b")
    process.put(named(points(5, around=-5 * QUERY), "small"), "small")
    process.optimise()
    assert set(process.nearest(QUERY, 5, tenant="b")) == {f"b{n}" for n in range(5)}
    assert set(process.nearest(QUERY, 5, ["small"])) == {f"small{n}" for n in range(5)}
    assert len(set(process.nearest(QUERY, 40, None)) & set(exact(near, QUERY, 10))) == 10
    assert set(process.nearest(-QUERY, 5, None)) == {f"small{n}" for n in range(5)}
    assert len(process.nearest(QUERY, 4000)) == 4000


def test_similarities_are_given_for_the_ids_that_have_a_vector(process):
    vectors = named(points(3))
    process.put(vectors)
    process.remove(["v1"])
    with process.db.read("a") as session:
        found = process.search.similarities(session, "cards", [*map(str, range(40_000)), "v0", "v1"], QUERY)
    assert found == pytest.approx({"v0": vectors["v0"] @ QUERY}, abs=1e-6)


@pytest.mark.parametrize("copied_up_to", [0, 30, 100])
def test_a_survey_gives_each_groups_nearest_and_the_similarities_asked_for(process, monkeypatch, copied_up_to):
    monkeypatch.setattr(postgres, "COPIED_UP_TO", copied_up_to)
    shop, bank, general = (named(points(31 - n, seed=n), prefix) for n, prefix in enumerate("sbg"))
    for bucket, vectors in (("shop", shop), ("bank", bank), ("general", general)):
        process.put(vectors, bucket)
    process.put({"theirs": QUERY}, tenant="b")
    groups, ids = [["shop", "bank"], ["general"], ["empty"], []], ["s3", "g7", "theirs", "missing"]
    with process.db.read("a") as session:
        nearest, measured = process.search.survey(session, "cards", groups, ids, QUERY, 5)
    expected = [exact(shop | bank, QUERY, 5), exact(general, QUERY, 5), [], []]
    assert [sorted(found, key=found.get, reverse=True) for found in nearest] == expected
    assert measured == pytest.approx({"s3": shop["s3"] @ QUERY, "g7": general["g7"] @ QUERY}, abs=1e-6)


def test_a_reader_follows_any_series_of_writes_moves_removals_and_erasures(open_process, monkeypatch):
    monkeypatch.setattr(postgres, "COPIED_UP_TO", 5)  # so that buckets cross it both ways
    reader, writer, other_model = open_process(), open_process(), open_process(name="other")
    chance, held = random.Random(1), {}
    for step in range(150):
        ids = [f"v{n}" for n in chance.sample(range(12), 3)]
        vectors, bucket = dict(zip(ids, points(3, seed=step), strict=True)), chance.choice("xy")
        action = chance.choices(["put", "remove", "re-embed", "erase"], [10, 3, 2, 1])[0]
        held = {id: kept for id, kept in held.items() if id not in ids and action != "erase"}
        if action == "put":
            writer.put(vectors, bucket)
            held |= {id: (bucket, vector) for id, vector in vectors.items()}
        elif action == "remove":
            writer.remove(ids)
        elif action == "re-embed":
            other_model.put(vectors, bucket)
        else:
            writer.erase()
        asked = chance.choice([["x"], ["y"], None])
        expected = {id: vector for id, (bucket, vector) in held.items() if asked is None or bucket in asked}
        assert list(reader.nearest(QUERY, 20, asked)) == exact(expected, QUERY, 20)
        if asked:
            wanted = chance.sample(sorted(expected), min(len(expected), 3))
            with reader.db.read("a") as session:
                (near,), measured = reader.search.survey(session, "cards", [asked], wanted, QUERY, 20)
            assert sorted(near, key=near.get, reverse=True) == exact(expected, QUERY, 20)
            assert measured == pytest.approx({id: expected[id] @ QUERY for id in wanted}, abs=1e-6)


def test_erasing_leaves_no_row_and_another_process_notices_even_after_new_writes(open_process):
    reader, writer = open_process(), open_process()
    writer.put(named(points(5)))
    writer.put({"theirs": QUERY}, tenant="b")
    assert len(reader.nearest(QUERY)) == 5
    assert writer.erase() == 5
    with writer.db.read("a") as session:
        assert session.connection.scalars(select(table.c.tenant)).all() == ["b"]
    writer.put({"new": QUERY})
    assert list(reader.nearest(QUERY)) == ["new"]


@pytest.mark.parametrize("searched_before", [False, True])
def test_a_transaction_sees_its_own_writes_and_a_rollback_leaves_nothing(process, searched_before):
    process.put({"near": QUERY, "far": -QUERY})
    if searched_before:
        process.nearest(QUERY)
    with pytest.raises(ZeroDivisionError), process.write() as tx:
        process.search.remove(tx, "cards", ["near"])
        assert list(process.search.nearest(tx, "cards", ["shop"], QUERY, 1)) == ["far"]
        process.search.put(tx, "cards", [Entry("undone", "shop", QUERY)])
        assert list(process.search.nearest(tx, "cards", ["shop"], QUERY, 5)) == ["undone", "far"]
        raise ZeroDivisionError
    process.put({"later": points(1)[0]})  # takes an event number that the rollback gave back
    assert list(process.nearest(QUERY)) == ["near", "later", "far"]


def test_an_embedder_that_keeps_its_name_at_another_width_is_told_apart(open_process):
    narrow, wide = open_process(), open_process(width=48)
    narrow.put(named(points(3)))
    query = points(1, width=48)[0]
    assert wide.nearest(query) == {}
    wide.put({"v0": query})
    assert list(wide.nearest(query)) == ["v0"]
    assert set(narrow.nearest(QUERY)) == {"v1", "v2"}


@pytest.mark.parametrize("vector", [QUERY[:5], QUERY * float("nan")])
def test_a_vector_that_the_embedder_cannot_have_made_is_refused(process, vector):
    with pytest.raises(hardwon.InvalidInput, match="fake"):
        process.put({"v": vector})


def test_the_table_gives_back_the_bytes_that_it_was_given(process):
    process.put({"kept": QUERY, "removed": QUERY})
    process.remove(["removed"])
    with process.write() as tx:
        rows = tx.rows(select(table))
        tx.delete(table)
        tx.insert(table, *rows)
        copied = {row["id"]: row["embedding"] for row in tx.rows(select(table))}
    assert copied == {"kept": QUERY.tobytes(), "removed": None}


def test_threads_each_find_what_they_have_just_written(process):
    def write_and_find(n):
        vector = points(1, seed=n)[0]
        process.put({f"v{n}": vector})
        return list(process.nearest(vector, 1))

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(write_and_find, range(60))) == [[f"v{n}"] for n in range(60)]


def test_a_forked_child_searches_and_writes(process):
    process.put({"parent": -QUERY})
    process.nearest(QUERY)
    if (child := os.fork()) == 0:
        status = 1
        try:
            process.put({"child": QUERY})
            status = int(list(process.nearest(QUERY)) != ["child", "parent"])
        finally:
            os._exit(status)
    assert os.waitpid(child, 0)[1] == 0
    assert list(process.nearest(QUERY)) == ["child", "parent"]
