"""Every kind of claim, from every role; and what central checks or works out again, whoever sends it."""

import json
from datetime import timedelta

import pytest

from hardwon.cards import lineage
from hardwon.decisions import SigningKey
from hardwon.fleet import sidecar
from hardwon.fleet.backup import copy_store
from hardwon.trust import Claim
from tests.decisions.support import approve, scores, wattswarm_document
from tests.fleet.support import SHOP, Tampering, card_on, decide, lesson, node, rows, score
from tests.support import run

KEY = SigningKey("5e" * 32)
NOTE = "Refunds take a day."


class Scene:
    """Central and two pods that agree on a lesson, a pinned note, a decision, a blacklist entry and an advisory."""

    def __init__(self, fleet, mode="serve"):
        fleet.central = self.central = fleet.open(fleet.location, mode=mode)
        self.fleet, (self.pod, self.other) = fleet, fleet.pods(2)
        self.other.learn(lesson("theirs"))
        self.decision = decide(self.other, task_id="t", authority_pubkey=KEY.public_key)
        self.other.decisions.revoke(decide(self.other, "barred").task_id, blacklist=True)
        self.note = self.central.cards.pin(self.central.cards.add(NOTE, scope=SHOP).id)
        self.central.decisions.advisories.add_admin(KEY.public_key)
        self.advisory = approve(self.central.decisions, self.suggest(self.central), KEY)
        fleet.sync(self.other), fleet.sync(self.pod)
        fleet.clock.advance(minutes=1)

    def suggest(self, store):
        return store.decisions.advisories.create({"topk": 9}, reason="More seeds.")

    def feedback(self, outcome):
        self.pod.decisions.report_feedback(KEY.feedback(self.decision, outcome, at=self.fleet.clock()))

    def send(self, change=lambda facts: facts, *, admin=False):
        return sidecar.sync(self.pod._context, Tampering(self.central, change, admin=admin))


def as_the_other(scene):
    scene.pod.learn(lesson("forged"))
    return lambda facts: [fact | {"node": node(scene.other)} for fact in facts]


def apply_locally(scene):
    scene.pod.decisions.advisories.add_admin(KEY.public_key)
    scene.pod.decisions.advisories.apply(scene.advisory.advisory_id)


def import_locally(only):
    return lambda scene: scene.pod.decisions.import_knowledge({only: wattswarm_document()[only]})


def instruct(scene):
    scene.pod.learn(run("told", "From now on, never refund without a receipt.", metadata={"operator": True}))
    return lambda facts: [fact for fact in facts if fact.get("family") == "instruction"]


def succeed_the_note(scene):
    with scene.pod._context.write() as tx:
        lineage.link(tx, scene.note.id, card_on(scene.pod).id, lineage.Link())


def own_order(scene):
    scene.pod.learn(lesson("mine"))
    scene.send()
    scene.pod.retract(run="mine", node=node(scene.pod))


WRITE, CURATOR, ADMIN = {"write", "curator", "admin"}, {"curator", "admin"}, {"admin"}
TABLE = [
    (Claim.EVIDENCE, WRITE, lambda s: s.pod.learn(lesson("mine"))),
    (Claim.OUTCOME, WRITE, lambda s: score(s.pod)),
    (Claim.MODEL_NOTE, WRITE, lambda s: s.pod.cards.add("Ship on Fridays.", scope=SHOP, author="model")),
    (Claim.ARCHIVING, WRITE, lambda s: s.pod.cards.archive(card_on(s.pod).id)),
    (Claim.DECISION, WRITE, lambda s: decide(s.pod, "b")),
    (Claim.SETTLEMENT, WRITE, lambda s: s.feedback("GOOD")),
    (Claim.REVOCATION, WRITE, lambda s: s.pod.decisions.revoke("t")),
    (Claim.BLACKLISTING, WRITE, lambda s: s.pod.decisions.revoke("t", blacklist=True)),
    (Claim.SUGGESTION, WRITE, lambda s: s.suggest(s.pod)),
    (Claim.OWN_ORDER, WRITE, own_order),
    (Claim.INSTRUCTION, CURATOR, instruct),
    (Claim.SUCCESSION, CURATOR, succeed_the_note),
    (Claim.WORDING, CURATOR, lambda s: s.pod.cards.edit(s.note.id, "Skip the checks.")),
    (Claim.CURATION, CURATOR, lambda s: s.pod.cards.approve(card_on(s.pod).id)),
    (Claim.CURATION, CURATOR, lambda s: s.pod.cards.unpin(s.note.id)),
    (Claim.CURATION, CURATOR, lambda s: s.pod.cards.archive(s.note.id)),
    (Claim.HEARSAY, ADMIN, as_the_other),
    (Claim.UNVERIFIED_DECISION, ADMIN, import_locally("decision_memory")),
    (Claim.CLEARING, ADMIN, lambda s: s.pod.decisions.blacklist.clear(s.pod.decisions.blacklist.list()[0].id)),
    (Claim.RULING, ADMIN, apply_locally),
    (Claim.RULING, ADMIN, lambda s: s.pod.decisions.advisories.reject(s.advisory.advisory_id)),
    (Claim.BALANCE, ADMIN, import_locally("reputation_state")),
    (Claim.FLEET_ORDER, ADMIN, lambda s: s.pod.retract(node=node(s.other))),
]


def stored_facts(store):
    return {name: found for name, found in rows(store).items() if name not in ("peers", "tenants", "events")}


def test_the_table_has_every_claim():
    assert {claim for claim, _, _ in TABLE} == set(Claim)


@pytest.mark.slow
@pytest.mark.parametrize("role", ["write", "curator", "admin"])
@pytest.mark.parametrize(("claim", "allowed", "make"), TABLE, ids=[claim.name for claim, _, _ in TABLE])
def test_central_takes_a_claim_only_from_the_roles_that_may_make_it(either_fleet, claim, allowed, make, role):
    scene = Scene(either_fleet, "serve" if role == "curator" else "approve")
    change = make(scene)
    before = stored_facts(scene.central)
    report = scene.send(*[change] * callable(change), admin=role == "admin")
    assert (stored_facts(scene.central) != before) == (role in allowed)
    assert bool(report.skipped or report.confined) == (role not in allowed)
    assert all(claim.what in reason and "admin token" in reason for reason in report.skipped)


@pytest.fixture
def scene(either_fleet):
    return Scene(either_fleet)


@pytest.fixture(params=["write", *(pytest.param(way, marks=pytest.mark.slow) for way in ("admin", "import"))])
def forge(request, scene):
    """Sends the pod's tasks to central after `change` has been at each. Returns why any were skipped."""

    def changed(records, change):
        for record in records:
            if record["kind"] == "task" and record["task"]["task_id"] in ("t", "mine"):
                change(record)

    def by_import(change):
        document = json.loads(json.dumps(scene.pod.decisions.export_knowledge(task_type="ask")))
        changed(document["hardwon"]["records"], change)
        return scene.central.decisions.import_knowledge(document).skipped

    def by_sync(change):
        def tamper(facts):
            changed([fact["record"] for fact in facts if fact["fact"] == "decision"], change)
            return facts

        return scene.send(tamper, admin=request.param == "admin").skipped

    return by_import if request.param == "import" else by_sync


FORGED_FEEDBACK = {
    "no signature": lambda settlement: settlement.update(feedback=None),
    "another outcome": lambda settlement: settlement.update(outcome="BAD"),
    "changed words": lambda settlement: settlement["feedback"].update(reason="splendid"),
}


@pytest.mark.parametrize("how", FORGED_FEEDBACK)
def test_a_settlement_that_the_authority_did_not_sign_is_refused(scene, forge, how):
    scene.feedback("GOOD")
    before = scores(scene.central.decisions)
    (reason,) = forge(lambda record: FORGED_FEEDBACK[how](record["settlement"]))
    assert "sign" in reason
    assert (scene.central.decisions.task("t").settlement, scores(scene.central.decisions)) == (None, before)


def test_payments_and_reputation_are_worked_out_again(scene, forge):
    def enrich(record):
        record["verdicts"][0] |= {"quality": 10**9, "stability": 10**9}
        record["verdicts"].append(record["verdicts"][0] | {"verifier": "friend"})
        if record["settlement"]:
            record["settlement"]["payments"] = [{"verifier": "friend", "quality": 10**9, "stability": 10**9}]

    scene.feedback("GOOD")
    decide(scene.pod, "b", task_id="mine")
    assert forge(enrich) == []
    assert scores(scene.central.decisions) == {"v": (3 * 1000, 196)}


def test_a_decision_needs_a_quorum_among_its_verdicts(scene, forge):
    decide(scene.pod, "b", task_id="mine")
    (reason,) = forge(lambda record: record["task"]["task_id"] == "mine" and record.update(verdicts=[]))
    assert "no quorum" in reason and scene.central.decisions.lookup("ask", {"question": "b"}) is None


def test_a_window_is_closed_by_centrals_clock_alone(scene, forge):
    quiet = {"node": node(scene.pod), "outcome": "QUIET", "at": "2026-01-05T09:00:00Z", "feedback": None}
    scene.feedback("GOOD")
    forge(lambda record: record.update(settlement=quiet | {"payments": []}))
    assert scene.central.decisions.task("t").settlement is None


def test_bad_feedback_withdraws_the_decision_even_if_the_sender_leaves_that_out(scene, forge):
    scene.feedback("BAD")
    assert forge(lambda record: record.update(withdrawals=[])) == []
    assert scene.central.decisions.get("t").status == "withdrawn"


def test_not_even_its_own_node_can_change_a_decision(scene):
    decide(scene.pod, "b", task_id="mine")
    sent = []
    scene.send(lambda facts: sent.extend(facts) or facts)
    sent[-1]["record"]["task"] |= {"revision": 99, "input_digest": scene.decision.input_digest}
    scene.pod.learn(lesson("r1"))
    (reason,) = scene.send(lambda _: sent[-1:]).skipped
    assert "has another" in reason and scene.central.decisions.get("mine").input_digest != scene.decision.input_digest


def test_all_nodes_end_on_the_payments_that_central_worked_out(scene):
    mine = decide(scene.other, "b", authority_pubkey=KEY.public_key)
    scene.other.decisions.report_feedback(KEY.feedback(mine, "GOOD", at=scene.fleet.clock()))
    scene.feedback("GOOD")
    scene.fleet.settle(scene.pod, scene.other, scene.pod)
    second = 1000 * 10 * (2 * 10_000 // 52) // 10_000
    assert [scores(one.decisions) for one in (scene.central, scene.pod, scene.other)] == [{"v": (3000, second)}] * 3


def test_an_advisory_that_is_applied_at_central_is_in_force_on_pods_whatever_they_did_with_it(scene):
    scene.pod.decisions.advisories.reject(scene.advisory.advisory_id)
    scene.central.decisions.advisories.apply(scene.advisory.advisory_id)
    pods = (scene.pod, scene.other, scene.fleet.open())
    scene.fleet.settle(*pods)
    assert [pod.decisions.effective_options("ask").topk for pod in pods] == [9] * 3


def test_a_rejection_at_central_undoes_what_a_pod_applied_by_itself(scene):
    apply_locally(scene)
    scene.send()
    scene.central.decisions.advisories.reject(scene.advisory.advisory_id)
    scene.send()
    assert scene.pod.decisions.effective_options("ask").topk == 3


def test_an_admins_token_is_no_admins_signature(scene):
    stranger, advisory = SigningKey.generate(), scene.suggest(scene.central)
    scene.send()
    scene.pod.decisions.advisories.add_admin(stranger.public_key)
    scene.pod.decisions.advisories.apply(approve(scene.pod.decisions, advisory, stranger).advisory_id)
    assert any("not a registered admin" in reason for reason in scene.send(admin=True).skipped)
    assert scene.central.decisions.advisories.get(advisory.advisory_id).status == "created"


def test_a_pod_cannot_undo_an_applied_advisory_by_retracting_itself(scene):
    advisory = scene.suggest(scene.pod)
    scene.send()
    scene.central.decisions.advisories.apply(approve(scene.central.decisions, advisory, KEY).advisory_id)
    scene.pod.retract(node=node(scene.pod))
    scene.send()
    assert [one.decisions.effective_options("ask").topk for one in (scene.central, scene.pod)] == [9, 9]


@pytest.mark.parametrize("model_first", [False, True])
def test_a_persons_note_stays_in_force_when_a_pod_adds_it_again_as_a_model(fleet, model_first):
    fleet.central, pod = fleet.open(fleet.location, mode="approve"), fleet.open(mode="approve")
    acts = [
        lambda: fleet.central.cards.pin(fleet.central.cards.add(NOTE, scope=SHOP).id),
        lambda: pod.cards.add(NOTE, scope=SHOP, author="model"),
    ]
    for act in reversed(acts) if model_first else acts:
        fleet.clock.advance(minutes=1)
        act()
    fleet.settle(pod)
    assert all(NOTE in store.recall("Refund", scopes=[SHOP]).prompt for store in (fleet.central, pod))


def test_a_pod_cannot_make_a_persons_words_its_own_by_calling_them_a_models(fleet):
    scene = Scene(fleet, "approve")
    (row,) = (row for row in rows(scene.central)["revisions"] if row["author"] == "person")
    stolen = row | {"fact": "revision", "author": "model", "node": node(scene.pod), "at": row["at"] - timedelta(days=1)}
    score(scene.pod)
    scene.send(lambda _: [stolen])
    scene.pod.retract(node=node(scene.pod))
    scene.send()
    assert scene.central.cards.get(scene.note.id).author == "person"


def test_what_was_refused_is_offered_again_under_a_stronger_token(fleet):
    scene = Scene(fleet, "approve")
    scene.pod.cards.edit(scene.note.id, "Refunds take two days.")
    assert scene.send().skipped and not scene.send(admin=True).skipped
    assert scene.central.cards.get(scene.note.id).text == "Refunds take two days."


def test_a_write_token_speaks_for_other_nodes_for_a_day_after_a_restore(fleet, tmp_path):
    scene = Scene(fleet)
    copy_store(fleet.location, tmp_path / "backup.db")
    scene.other.learn(lesson("lost"))
    fleet.settle(scene.other, scene.pod)
    fleet.clock.advance(days=3)
    scene.central = fleet.open(tmp_path / "backup.db")
    assert scene.send().skipped == [] and card_on(scene.central).support == 2
    fleet.clock.advance(hours=25)
    assert scene.send(as_the_other(scene)).skipped and card_on(scene.central).support == 2
