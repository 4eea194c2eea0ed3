"""What a release stored opens, whole, in every later one."""

import gzip
import json

import pytest

import hardwon
from hardwon.db.schema import LATEST
from hardwon.fleet.backup import copy_store
from hardwon.server.tokens import authenticate
from tests.release.specimen import STORES, SUMS, contents
from tests.support import refund_run

FORMATS = sorted(path.stem for path in STORES.glob("*.json"))


@pytest.fixture(params=FORMATS)
def released(request, backend, new_location, tmp_path, clock):
    """The store, and what was noted when it was written. On PostgreSQL, it is restored from the file."""
    location = tmp_path / "released.db"
    location.write_bytes(gzip.decompress((STORES / f"{request.param}.db.gz").read_bytes()))
    if backend == "postgresql":
        source, location = location, new_location(backend, migrated=False)
        copy_store(source, location)
    with hardwon.Store(location, clock=clock, background=False) as store:
        yield store, json.loads((STORES / f"{request.param}.json").read_text())


def as_far_as_known(found, known):
    """Leaves out the fields that later versions add."""
    if isinstance(known, dict) and isinstance(found, dict):
        return {key: as_far_as_known(found[key], known[key]) for key in known if key in found}
    if isinstance(known, list) and isinstance(found, list) and len(known) == len(found):
        return list(map(as_far_as_known, found, known))
    return found


def test_the_present_format_has_a_specimen():
    assert LATEST in FORMATS, "See tests/release/specimen.py."


def test_everything_reads_as_it_did(released):
    store, noted = released
    assert as_far_as_known(contents(store), noted["contents"]) == noted["contents"]


def test_it_carries_on_where_it_left_off(released):
    store, noted = released
    assert "settle_order" in store.recall("Refund my order", all_scopes=True).prompt
    assert "purchases" in store.recall_error("run_sql", "no such table: orders", scopes=["db:shop"]).prompt
    assert store.status().cards_to_reindex == 0
    assert store.feedback(noted["open_recall"], success=True).counted
    assert store.decisions.decide("sum", [1, 2], executor=pytest.fail, verifiers=SUMS).reused
    assert authenticate(store, noted["token"]).tenant == "acme"


def test_new_runs_join_the_cards_that_it_has(released):
    store, _ = released
    scope = "site:north.example.com"
    store.learn([refund_run("north", scopes=[scope]), refund_run("later", scopes=[scope]), refund_run("mistake")])
    assert [card.support for card in store.cards.list(scope=scope)] == [2]
    assert store.cards.list(scope="service:shop", search="`settle(") == []
    store.for_tenant("acme").flush()
    assert store.for_tenant("acme").traces.get("waiting").status == "learned"
