import copy
import random

import pytest

import hardwon
from hardwon.fleet import sidecar, uplink
from hardwon.fleet.sidecar import TooLarge
from tests.fleet.support import SHOP, Tampering, Wire, card_on, decide, knowledge, lesson, node, rows, score


def first(facts, kind, **equal):
    return copy.deepcopy(next(f for f in facts if f["fact"] == kind and equal.items() <= f.items()))


def malformed(facts):
    good = first(facts, "evidence", family="error") | {"run": "other"}
    detail = good["detail"]
    nameless = {"kind": "call", "key": "k", "say": "s"}
    details = [{"topic": "a text"}, {"wasted": 10**400}, {"fix": nameless, "gone": True}, {"topic": ["\ud800"]}]
    twice = first(facts, "decision")
    twice["record"]["task"]["task_id"] = twice["record"]["decision"]["task_id"] = "twice"
    entry = {"id": "e", "node": "n", "candidate_hash": "h", "reason_codes": [], "at": good["started_at"]}
    return [
        None,
        {"fact": "of a later version"},
        good | {"detail": {}},
        good | {"detail": detail | {"quotation": "x" * 200_000}},
        *(good | {"detail": detail | change} for change in details),
        good | {"family": "note"},
        good | {"scope": "no scope"},
        good | {"run": "x" * 5000},
        good | {"started_at": "9999-12-31T23:59:59Z"},
        first(facts, "outcome") | {"usual_percent": 2**40},
        {"fact": "decision", "record": {"kind": "task"}},
        {"fact": "decision", "record": twice["record"] | {"blacklist": [entry | {"candidate_hash": "h" * 9000}]}},
    ]


def test_bad_facts_are_skipped_by_name_and_the_good_ones_around_them_count(either_fleet):
    pod, bad = either_fleet.open(), []
    pod.learn(lesson("r1"))
    score(pod)
    decide(pod)
    wire = Tampering(either_fleet.central, lambda facts: bad.extend(malformed(facts)) or [*bad, *facts])
    report = sidecar.sync(pod._context, wire)
    assert [reason.split()[1] for reason in report.skipped] == [str(n + 1) for n in range(len(bad))]
    assert knowledge(either_fleet.central) == knowledge(pod)
    assert either_fleet.central.recall_error("refund", "Error: 409 order not ready", scopes=[SHOP]).prompt
    assert either_fleet.sync(pod).skipped == []


ODD = (None, "", "\x00", "\ud800", "x" * 3000, -1, 2**70, float("nan"), [], [[]], {}, True, "0001-01-01T00:00:00+23:00")


def places(value):
    """Each container in a JSON value, with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def test_no_odd_value_in_any_field_stops_a_sync_or_breaks_the_stores_that_take_it(either_fleet):
    chance, fleet = random.Random(0), either_fleet
    pod, other = fleet.pods(2)
    pod.learn(lesson("r1"))
    score(pod)
    pod.cards.pin(pod.cards.add("A note.", scope=SHOP).id)
    pod.decisions.revoke(decide(pod).task_id)

    def mutants(facts):
        for n in range(400):
            fact = copy.deepcopy(chance.choice(facts))
            fact |= {name: f"{n:x}" for name in ("run", "recall", "id") if name in fact}
            holder, key = chance.choice(list(places(fact)))
            holder[key] = chance.choice(ODD)
            yield fact

    report = sidecar.sync(pod._context, Tampering(fleet.central, lambda facts: list(mutants(facts))))
    assert report.pushed and report.skipped
    fleet.sync(other)
    for store in (fleet.central, other):
        store.learn(lesson("r2"))
        assert store.recall("Please refund order 17", scopes=[SHOP]).prompt
        assert store.recall_error("refund", "Error: 409 order not ready", scopes=[SHOP]).prompt
        assert decide(store).output == {"answer": "yes"}
        assert store.sweep().traces_dropped == store.status().cards_to_reindex == 0


def test_a_fact_that_fails_halfway_into_the_database_leaves_nothing_and_stops_nothing(fleet, monkeypatch):
    from hardwon.decisions.repository import decisions

    pod = fleet.open()
    decide(pod)
    pod.learn(lesson("r1"))
    monkeypatch.setattr(decisions, "put", lambda *_, **__: 1 // 0)
    assert len(fleet.sync(pod).skipped) == 1
    assert rows(fleet.central)["tasks"] == [] and card_on(fleet.central).support == 1


def refuse_at_the_database(store, table, condition):
    with store._context.append() as session:
        run = session.connection.exec_driver_sql
        if session.dialect == "sqlite":
            run(f"CREATE TRIGGER no BEFORE INSERT ON {table} WHEN NEW.{condition} BEGIN SELECT RAISE(ABORT, 'no'); END")
        else:
            run("CREATE FUNCTION no() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE ''no''; END'")
            run(f"CREATE TRIGGER no BEFORE INSERT ON {table} FOR EACH ROW WHEN (NEW.{condition}) EXECUTE FUNCTION no()")


@pytest.mark.parametrize("table", ["revisions", "cards"], ids=["the fact itself", "the card that follows from it"])
def test_a_fact_that_the_database_refuses_is_skipped_and_reported(either_fleet, table):
    pod = either_fleet.open()
    refuse_at_the_database(either_fleet.central, table, "scope = 'service:other'")
    (
        pod.cards.add("Before.", scope=SHOP),
        pod.cards.add("No.", scope="service:other"),
        pod.cards.add("After.", scope=SHOP),
    )
    (reason,) = either_fleet.sync(pod).skipped
    assert "fact 2" in reason and "the database refuses it" in reason
    assert {card.text for card in either_fleet.central.cards.list()} == {"Before.", "After."}


def test_a_key_that_is_too_long_for_postgresqls_index_is_skipped(new_location, fleet):
    fleet.central, pod = fleet.open(new_location("postgresql")), fleet.open()
    decide(pod), decide(pod, "b")

    def lengthen(facts):
        facts[0]["record"]["decision"]["source"] = random.Random(0).randbytes(4000).hex()
        return facts

    assert len(sidecar.sync(pod._context, Tampering(fleet.central, lengthen)).skipped) == 1
    assert len(fleet.central.decisions.list()) == 1


def test_trouble_of_the_database_is_not_blamed_on_a_fact(either_fleet):
    pod = either_fleet.open()
    pod.learn(lesson("r1"))

    def rename(old, new):
        with either_fleet.central._context.append() as session:
            session.connection.exec_driver_sql(f"ALTER TABLE {old} RENAME TO {new}")

    rename("evidence", "elsewhere")
    with pytest.raises(hardwon.StorageError):
        either_fleet.sync(pod)
    rename("elsewhere", "evidence")
    assert either_fleet.sync(pod).skipped == [] and card_on(either_fleet.central).support == 1


def test_a_pod_can_neither_withdraw_nor_rewrite_another_nodes_facts(fleet):
    a, b = fleet.pods(2)
    a.learn(lesson("r1"))
    recall = score(a)
    decide(a)
    honest = Wire(fleet.central)
    sidecar.sync(a._context, honest)
    facts, card = honest.pushes[0].facts, card_on(a).id
    dossier = first(facts, "decision")
    dossier["record"]["task"] |= {"revision": 99, "inputs": {"question": "another"}}
    forged = [
        {"fact": "evidence_withdrawn", "card": card, "node": node(a), "run": "r1"},
        {"fact": "outcome_withdrawn", "card": card, "node": node(b), "recall": recall.id},
        first(facts, "outcome", card=card) | {"success": False},
        first(facts, "outcome", card=card) | {"success": False, "node": node(b)},
        dossier,
    ]
    report = sidecar.sync(b._context, Tampering(fleet.central, lambda _: forged))
    assert (report.pushed, report.skipped) == (0, [])
    assert knowledge(fleet.central) == knowledge(a)


def test_a_node_id_is_bound_to_its_key_until_an_admin_says_otherwise(fleet):
    pod = fleet.open()
    fleet.sync(pod)
    with pod._context.write() as tx:
        uplink.put(tx, uplink.Uplink("ab" * 32))
    with pytest.raises(hardwon.Conflict, match="Another store has synced as node"):
        fleet.sync(pod)
    fleet.sync(pod, admin=True)
    fleet.sync(pod)


def test_a_sidecar_of_another_tenant_is_refused_with_both_names(fleet):
    with pytest.raises(hardwon.Conflict, match=r"'default'.*'acme'"):
        sidecar.sync(fleet.open(tenant="acme")._context, Wire(fleet.central))


def test_a_store_cannot_sync_with_itself_or_with_a_sidecar(fleet):
    with pytest.raises(hardwon.Conflict, match="own node id"):
        fleet.sync(fleet.central)
    fleet.central = fleet.open(central_url="http://central.test", central_token="unused", sync_every_seconds=None)
    with pytest.raises(hardwon.Conflict, match="itself a sidecar"):
        fleet.sync(fleet.open())


def test_pages_shrink_to_what_central_accepts_and_one_giant_does_not_block_the_rest(fleet):
    class Narrow(Wire):
        def push(self, request):
            if len(request.model_dump_json()) > 4000:
                raise TooLarge("413")
            return super().push(request)

    pod = fleet.open()
    decide(pod, answer="long " * 1000)
    pod.learn([lesson(f"r{n}") for n in range(5)])
    [reason] = sidecar.sync(pod._context, Narrow(fleet.central)).skipped
    assert "larger than central accepts" in reason
    assert card_on(fleet.central).support == 5


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"central_url": "central:8765", "central_token": "t"}, "central_url"),
        ({"central_url": "http://central:8765"}, "needs central_token"),
        ({"distribute_after_nodes": 0}, "distribute_after_nodes"),
    ],
)
def test_bad_settings_name_their_cause(fleet, settings, cause):
    with pytest.raises(hardwon.InvalidInput, match=cause):
        fleet.open(**settings)


def test_sync_without_a_central_says_what_to_set(fleet):
    with pytest.raises(hardwon.InvalidInput, match="HARDWON_CENTRAL_URL"):
        fleet.open().sync()
