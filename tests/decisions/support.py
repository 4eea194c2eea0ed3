"""Stand-ins for executors, verifiers and the embedding model."""

import json
import re
import zlib

import numpy as np

from hardwon.db import events
from hardwon.db.tables import metadata
from hardwon.decisions.hashing import hash_of
from hardwon.errors import EmbedderUnavailable

SKY = {"q": "what colour is the sky today"}
SKY_REWORDED = {"q": "what colour is the sky today please"}
BLUE, GREEN = {"answer": "blue"}, {"answer": "green"}
TOKEN = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"


class Words:
    """Embeds a text as its bag of words, and counts how often it is asked."""

    def __init__(self, name="words"):
        self.name, self.calls, self.down = name, 0, False

    def embed(self, texts):
        if self.down:
            raise EmbedderUnavailable("The model is away")
        self.calls += 1
        rows = np.zeros((len(texts), 256))
        for row, text in zip(rows, texts, strict=True):
            for word in re.findall(r"\w+", text.lower()):
                row[zlib.crc32(word.encode()) % 256] += 1
        return rows


class Executor:
    """Gives its answers in turn, and then the last one again."""

    def __init__(self, *answers):
        self.answers, self.requests = answers, []

    def __call__(self, request):
        self.requests.append(request)
        return self.answers[min(len(self.requests), len(self.answers)) - 1]


def yes(inputs, output):
    return True


def no(inputs, output):
    return False


def only(wanted):
    return lambda inputs, output: output == wanted


def decide(decisions, answer=BLUE, inputs=SKY, task_type="colour", **options):
    return decisions.decide(task_type, inputs, **{"executor": Executor(answer), "verifiers": {"a": yes}, **options})


def hit_types(decisions, inputs=SKY, task_type="colour", **options):
    bundle = decisions.lookup(task_type, inputs, **options)
    return [hit.hit_type for hit in bundle.hits] if bundle else []


def scores(decisions):
    return {one.verifier: (one.quality, one.stability) for one in decisions.reputation()}


def log(decisions, kind=None):
    with decisions._context.read() as session:
        return [event for event in events.since(session, limit=10**6) if kind in (None, event.kind)]


def approve(decisions, advisory, key):
    signature = key.sign(advisory.approval_message)
    return decisions.advisories.approve(advisory.advisory_id, admin_node_id=key.public_key, signature=signature)


def everything_stored(decisions):
    with decisions._context.read() as session:
        return repr([session.connection.execute(table.select()).all() for table in metadata.sorted_tables])


def wattswarm_row(task_id, inputs, output):
    return {
        "task_id": task_id,
        "epoch": 1,
        "final_commit_hash": "f" * 64,
        "finalized_at": 1000,
        "winning_candidate_hash": "c" * 64,
        "output_digest": hash_of(output),
        "result_summary": json.dumps(output),
        "quorum_result_json": '{"approvals":1,"rejects":0,"quorum_threshold":1,"reveal_voter_count":1}',
        "reason_codes_json": "[100]",
        "reason_details": '{"status":"FINALIZED","candidate_id":"cand-e1"}',
        "policy_snapshot_digest": "d" * 64,
        "task_type": "colour",
        "input_digest": hash_of(inputs),
        "output_schema_digest": hash_of({}),
        "policy_id": "vp.schema_only.v1",
        "policy_params_digest": hash_of({}),
    }


def wattswarm_document():
    scores_row = {"stability_reputation": 196, "quality_reputation": 1000, "last_updated_at": 2000}
    counts = {"exact_hit_count": 0, "similar_hit_count": 0, "hits_digest": "", "reuse_applied": 0}
    return {
        "decision_memory": [
            wattswarm_row("good", SKY, BLUE),
            wattswarm_row("bad", "sea", GREEN),
            wattswarm_row("leaky", "key", TOKEN),
            {**wattswarm_row("expired", "x", {"expired": True}), "winning_candidate_hash": ""},
        ],
        "task_settlement": [{"task_id": "bad", "epoch": 1, "window_end_at": 9000, "bad_feedback_exists": 1}],
        "reputation_state": [{"runtime_id": "f", "profile_id": "m", **scores_row}],
        "knowledge_lookups": [
            {"task_id": "good", "task_type": "colour", "input_digest": "", "lookup_time": 1, **counts}
        ],
        "advisory_state": [
            {"advisory_id": "a", "policy_id": "p", "suggested_policy_hash": "h", "status": "applied", "created_at": 1}
        ],
        "runtime_metrics": [{"sample_count": 1}],
    }
