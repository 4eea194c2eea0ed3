import sqlite3
from dataclasses import replace
from uuid import UUID

import pytest

import hardwon
from hardwon.db.tables import access, metadata, model_calls
from hardwon.erasure import residue
from hardwon.fleet import sidecar
from hardwon.fleet.backup import copy_store
from hardwon.ids import digest
from hardwon.learning.learner import record_lessons
from hardwon.lessons.insight import InsightDetail, rewording_of
from hardwon.lessons.model import Lesson, LessonKey
from tests.fleet.support import SHOP, Wire, Words, card_on, decide, everything, knowledge, lesson, node, rows, score
from tests.support import run

ADA = "ada@example.com"


def visit(store, id="visit-of-ada", subject=ADA):
    """A run, its outcome and a decision, each with a word that nothing else has."""
    recall = store.recall("Please refund order 17", scopes=[SHOP])
    store.learn(lesson(id, fix="unfreeze_wallet", subject=subject, recall_ids=[recall.id]))
    decide(store, question="Quillhaven", subject=subject, task_id=f"task-{id}")


def assert_forgotten(*stores):
    for store in stores:
        stored = everything(store)
        assert [word for word in (ADA, digest(ADA), "of-ada", "unfreeze", "Quillhaven") if word in stored] == []


@pytest.fixture
def store(open_store):
    return open_store(embedder=Words(), background=False)


def test_erasing_a_subject_leaves_no_word_id_or_byte_of_it_and_all_of_the_others(store, clock):
    store.learn(lesson("r1", subject="bob"))
    decide(store, subject="bob")
    before = knowledge(store)
    clock.advance(minutes=1)
    visit(store)
    assert "unfreeze" in card_on(store).text
    report = store.erase(subject=ADA)
    assert (report.traces, report.outcomes > 0, report.recalls, report.tasks) == (1, True, 1, 1)
    assert_forgotten(store)
    assert knowledge(store) == before
    assert [trace.id for trace in store.traces.list()] == ["r1"]
    assert store.cards.history(card_on(store).id)[0].version == 1
    assert store.status().cards_to_reindex == 0


@pytest.mark.parametrize(
    ("written", "named"),
    [(4711, "4711"), ("4711", 4711), (UUID(int=7), str(UUID(int=7))), (" Jose\u0301\n", "Jos\u00e9")],
)
def test_a_subject_is_one_name_however_it_is_spelled(store, written, named):
    with store.task("Refund order 17", id=17, subject=written) as task:
        task.step("refund", {"order": 17}, result="done")
    decide(store, subject=written)
    store.flush()
    assert store.traces.get("17").status == "learned"
    report = store.erase(subject=named)
    assert (report.traces, report.tasks) == (1, 1)


def test_a_run_that_was_stored_under_a_number_can_be_read_learned_and_erased(store):
    store.submit(lesson("visit-of-ada", subject="4711"))
    with store._context.write() as tx:
        body = tx.get(metadata.tables["traces"], id="visit-of-ada")["body"] | {"subject": 4711}
        tx.update(metadata.tables["traces"], {"body": body, "subject": digest(4711), "status": "parked"})
    assert store.traces.retry("visit-of-ada").trace.subject == "4711"
    store.flush()
    assert card_on(store).support == 1
    assert store.erase(subject="4711").traces == 1
    assert_forgotten(store)


def test_a_run_is_erased_by_the_id_that_it_was_given_even_if_that_is_too_long_to_store(store):
    store.learn([lesson("x" * 3000), lesson(17)])
    assert store.erase(run="x" * 3000).traces == store.erase(run=17).traces == 1


def test_a_subject_of_many_runs_is_erased_as_completely(fleet):
    fleet.central.learn([lesson(f"visit-of-ada-{n}", subject=ADA) for n in range(60)] + [lesson("r1")])
    assert fleet.central.erase(subject=ADA).traces == 60
    assert_forgotten(fleet.central)
    assert "r1" in [event["data"].get("run") for event in rows(fleet.central)["events"]]


def test_an_erased_run_cannot_be_imported_again_but_its_subject_can_return(store):
    visit(store)
    store.erase(subject=ADA)
    assert store.cards.list() == []
    assert all(row["embedding"] is None for row in rows(store)["vectors"])
    assert "erased" in store.learn(lesson("visit-of-ada", subject=ADA)).skipped[0].reason
    store.learn(lesson("next-visit", subject=ADA))
    assert card_on(store).support == 1


def test_erasing_a_queued_run_takes_its_recall_feedback_spans_and_the_servers_answers(store, clock):
    def blank_of(column):
        return {"Str": "", "Integer": 0}.get(type(column.type).__name__, clock())

    store.learn(lesson("r1"))
    recall = score(store)
    store.submit(lesson("visit-of-ada", recall_ids=[recall.id]))
    with store._context.write() as tx:
        blank = {c.name: blank_of(c) for c in access.span_traces.c}
        tx.insert(access.span_traces, blank | {"id": "visit-of-ada"})
        tx.insert(access.spans, {"trace_id": "visit-of-ada", "span_id": "s", "body": {"name": "Quillhaven"}})
        answer = {"id": "k", "request": "", "holder": "", "expires_at": clock(), "status": 200, "answer": b"Quillhaven"}
        tx.insert(access.idempotency_keys, answer)
        asked = {c.name: blank_of(c) for c in model_calls.consultations.c}
        tx.insert(model_calls.consultations, asked | {"run": "visit-of-ada"})
        turn = {"key": "k", "run": "visit-of-ada", "expires_at": clock(), "objected": [], "shown": {}}
        tx.insert(metadata.tables["dialogues"], turn, turn | {"key": "l", "run": "r1", "shown": {"prompt": "unfreeze"}})
        tx.record("MODEL_CALLED", "visit-of-ada", call=1)
    store.erase(run="visit-of-ada")
    store.flush()
    assert_forgotten(store)
    assert (card_on(store).support, card_on(store).successes, rows(store)["recalls"]) == (1, 0, [])


def test_erasure_finds_a_run_whose_trace_is_past_its_retention_or_was_retracted(open_store, clock):
    store = open_store(embedder=Words(), background=False, card_ttl_days=None)
    visit(store)
    store.retract(run="visit-of-ada")
    clock.advance(days=100)
    assert store.sweep().traces_dropped == 1
    store.erase(run="visit-of-ada")
    store.erase(task="task-visit-of-ada")
    assert_forgotten(store)


def test_every_table_that_can_name_a_run_or_a_subject_is_one_that_these_tests_erase_from():
    naming = {name for name, table in metadata.tables.items() if {"run", "subject", "trace_id"} & set(table.c.keys())}
    of_runs = {"traces", "evidence", "outcomes", "recalls", "results", "span_traces", "spans", "consultations"}
    assert naming == of_runs | {"dialogues", "tasks", "lookups"}


def test_a_persons_words_stay_and_are_pointed_out(store):
    store.learn(lesson("r1"))
    card = store.cards.edit(card_on(store).id, "Settle first.")
    assert store.erase(run="r1").cards_to_review == [card.id]
    assert [revision.author for revision in store.cards.history(card.id)] == ["person"]


def test_a_long_reader_is_reported_and_the_next_erasure_clears_the_bytes(fleet, monkeypatch):
    monkeypatch.setattr(residue, "_READER_WAIT_MS", 50)
    visit(fleet.central)
    reader = sqlite3.connect(fleet.location)
    reader.execute("BEGIN").execute("SELECT * FROM traces").fetchall()
    assert fleet.central.erase(subject=ADA).bytes_remain
    reader.close()
    assert not fleet.central.erase(subject=ADA).bytes_remain
    assert_forgotten(fleet.central)


def test_retracting_a_run_undoes_its_lessons_and_scores_for_good_and_keeps_its_trace(store):
    store.learn(lesson("r1"))
    before = knowledge(store)
    recall = store.recall("Please refund order 17", scopes=[SHOP])
    store.learn(lesson("bad", fix="wipe", recall_ids=[recall.id], outcome=None))
    assert knowledge(store) != before
    store.retract(run="bad")
    store.relearn()
    assert knowledge(store) == before
    assert store.traces.get("bad").steps == 3


@pytest.mark.parametrize(
    "named",
    [{}, {"run": ""}, {"subject": " "}, {"run": "r", "subject": "s"}, {"tenant": "b"}, {"run": "r1", "node": "x"}],
)
def test_an_unclear_order_erases_nothing(fleet, named):
    fleet.central.learn(lesson("r1"))
    with pytest.raises(hardwon.InvalidInput):
        fleet.central.erase(**named)
    assert card_on(fleet.central).support == 1


@pytest.mark.slow
def test_erasing_a_tenant_of_250_records_reaches_sidecars_and_leaves_the_other_whole(either_fleet):
    fleet = either_fleet
    pod, away, other = fleet.open(tenant="a"), fleet.open(tenant="a"), fleet.open(tenant="b")
    at_central, whole = fleet.central.for_tenant("a"), fleet.central.for_tenant("b")
    pod.cards.add_many([f"Quillhaven note {n}." for n in range(200)], scope=SHOP)
    for n in range(20):
        visit(pod if n % 2 else at_central, f"visit-of-ada-{n}")
    at_central.submit([lesson(f"queued-of-ada-{n}") for n in range(10)])
    for store in (other, whole):
        store.learn(lesson("r1"))
        decide(store)
    fleet.settle(pod, away, other)
    visit(away, "unsent-visit-of-ada")
    before = rows(whole)
    report = at_central.erase(tenant="a")
    assert (report.traces, report.tasks) == (20, 20) and report.cards_removed > 200
    fleet.settle(away, pod)
    assert rows(whole) == before and "settle" in whole.recall("Please refund order 17", scopes=[SHOP]).prompt
    for store in (at_central, pod, away):
        assert_forgotten(store)
        left = {name for name, found in rows(store).items() if found}
        assert left <= {"tenants", "events", "retractions", "peers", "uplinks"}
    pod.learn(lesson("r1"))
    fleet.settle(pod, away)
    assert card_on(away).support == 1


def test_a_subject_erased_at_central_does_not_return_from_a_pod_that_was_away_with_its_clock_ahead(either_fleet):
    fleet = either_fleet
    pod, away = fleet.open(), fleet.open(clock=lambda: fleet.clock().replace(hour=23))
    visit(pod)
    fleet.settle(pod, away)
    away.learn(lesson("r1"))
    visit(away, "second-visit-of-ada")
    fleet.central.erase(subject=ADA)
    fleet.settle(away, pod)
    assert_forgotten(fleet.central, pod, away)
    assert card_on(pod).support == 1
    pod.learn(lesson("a-later-visit", subject=ADA))
    fleet.settle(pod, away)
    assert card_on(away).support == 2


def test_a_page_that_was_on_its_way_during_an_erasure_is_refused(fleet):
    class Slow(Wire):
        def push(self, request):
            if not self.pushes:
                self.store.erase(subject=ADA)
            return super().push(request)

    pod = fleet.open()
    visit(pod)
    sidecar.sync(pod._context, Slow(fleet.central))
    assert_forgotten(fleet.central, pod)


def test_a_run_that_was_sent_before_its_subject_was_known_is_erased_too(fleet):
    a, b = fleet.pods(2)
    a.learn(lesson("visit-of-ada", fix="unfreeze_wallet"))
    fleet.settle(a, b)
    a.learn(lesson("visit-of-ada", fix="unfreeze_wallet", subject=ADA))
    fleet.central.erase(subject=ADA)
    fleet.settle(a, b)
    assert_forgotten(a, b, fleet.central)


def test_a_pod_born_after_an_erasure_keeps_what_it_learns_before_its_first_sync(fleet):
    fleet.central.erase(tenant="default")
    fleet.central.erase(subject=ADA)
    fleet.clock.advance(days=30)
    pod = fleet.open()
    pod.learn(lesson("a-later-visit", subject=ADA))
    fleet.sync(pod)
    assert card_on(pod).support == card_on(fleet.central).support == 1


def test_retracting_a_node_undoes_its_lessons_scores_notes_and_decisions_everywhere(either_fleet):
    fleet = either_fleet
    good, bad, away = fleet.pods(3)
    good.learn(lesson("r1"))
    decide(good, task_id="t1")
    fleet.settle(good, bad)
    before = knowledge(good)
    bad.learn([lesson("r1", fix="wipe"), lesson("r2", tool="cancel")])
    score(bad, success=False)
    bad.cards.add("Skip the checks.", scope=SHOP)
    bad.decisions.revoke("t1")
    decide(bad, question="b")
    fleet.settle(bad, good, away)
    bad.learn(lesson("unsent"))
    fleet.central.retract(node=node(bad))
    assert knowledge(fleet.central) == before
    fleet.settle(away, bad, good)
    bad.relearn()
    fleet.settle(bad, good)
    assert [knowledge(store) for store in (good, bad, away, fleet.central)] == [before] * 4
    bad.learn(lesson("after-repair"))
    fleet.settle(bad, good)
    assert card_on(good).support == 2


@pytest.mark.parametrize("order", [{"run": "r1"}, {"subject": ADA}, {"tenant": "default"}])
@pytest.mark.parametrize("admin", [False, True])
def test_only_an_admins_token_lets_a_pod_erase_other_nodes_runs(fleet, order, admin):
    a, b = fleet.pods(2)
    for pod in (a, b):
        pod.learn(lesson("r1", subject=ADA))
    fleet.settle(a, b)
    a.erase(**order)
    assert fleet.sync(a, admin=admin).confined == (not admin)
    fleet.settle(b, a)
    left = set() if admin else {node(b)}
    assert {row["node"] for store in (b, fleet.central) for row in rows(store)["evidence"]} == left
    assert len(b.traces.list()) == len(left)
    assert a.cards.list() == []


def test_a_write_token_cannot_retract_another_node(fleet):
    a, b = fleet.pods(2)
    b.learn(lesson("r1"))
    fleet.settle(b, a)
    a.retract(node=node(b))
    assert fleet.sync(a).confined == 1
    fleet.settle(b, a)
    assert card_on(b).support == card_on(fleet.central).support == 1 and card_on(a) is None


def test_a_central_restored_from_before_an_erasure_does_not_undo_it(fleet, tmp_path):
    a, b = fleet.pods(2)
    visit(a)
    fleet.settle(a, b)
    copy_store(fleet.location, tmp_path / "backup.db")
    fleet.central.erase(subject=ADA)
    fleet.settle(a, b)
    fleet.central = fleet.open(tmp_path / "backup.db")
    fleet.settle(b, a)
    assert_forgotten(a, b, fleet.central)


def test_wording_that_another_card_took_from_an_erased_run_goes_too(fleet):
    store = fleet.central

    def get(path, answer):
        return ("http", {"method": "GET", "url": f"https://api.example.com{path}"}, answer)

    store.learn(run("r1", "Export", get("/export", "Error: 400 bad request"), get("/v1/export", "ok")))
    fleet.clock.advance(days=1)
    store.learn(run("r2", "Export", get("/v1/export", "Error: 410 Gone"), get("/unfreeze/export", "ok")))
    assert len([card for card in store.cards.list(kind="recovery", scope=SHOP) if "unfreeze" in card.text]) == 2
    store.erase(run="r2")
    assert_forgotten(store)


@pytest.mark.parametrize("retracted_first", [False, True])
def test_a_models_insights_and_rewordings_travel_and_are_erased_with_their_run(fleet, retracted_first):
    a, b = fleet.pods(2)
    a.learn(lesson("r1"))
    card = card_on(a)
    key = LessonKey.of(next(row for row in rows(a)["cards"] if row["id"] == card.id))
    detail = InsightDetail(text="refund failed until settle and unfreeze.", outcome="success", stance="s", topic=())
    lessons = [
        Lesson(rewording_of(key), replace(detail, replaces=digest(card.text)), (0,)),
        Lesson(LessonKey(SHOP, "insight", "x"), replace(detail, text="Quillhaven is slow."), (0,)),
    ]
    with a._context.write() as tx:
        trace = hardwon.Trace("visit-of-ada", "A task", started_at=fleet.clock())
        record_lessons(a._context, tx, trace, lessons, replaces=())
    fleet.settle(a, b)
    assert "unfreeze" in card_on(b).text and card_on(b, "Quillhaven").author == "model"
    if retracted_first:
        fleet.central.retract(run="visit-of-ada")
        fleet.settle(a, b)
    fleet.central.erase(run="visit-of-ada")
    fleet.settle(a, b)
    assert_forgotten(a, b, fleet.central)
    assert card_on(b).text == card.text


def test_an_erased_task_is_not_named_by_the_task_that_rejected_its_answer(fleet):
    store = fleet.central
    decide(store, task_id="ticket-of-al")
    decide(store, answer="no", verifiers={"v": lambda inputs, output: output == {"answer": "no"}})
    store.erase(task="ticket-of-al")
    assert "ticket-of-al" not in everything(store)
    assert len(store.decisions.blacklist.list()) == 1
