"""The options of deciding, through the server and its client."""

import pytest

from hardwon.client import Client
from hardwon.decisions import NoQuorum, Verifier
from tests.decisions.support import SKY, SKY_REWORDED, yes
from tests.decisions.test_options import INVOICE, SHARED, Invoice
from tests.decisions.test_similar_reuse import LIMIT, Stream
from tests.server.support import Api


@pytest.fixture
def served(store):
    api = Api(store)
    with Client(str(api.base_url), token=api.tokens["admin"], http_client=api) as client:
        yield client.decisions


def test_a_shared_typed_answer_needs_its_required_verifier(served, clock, key):
    options = {"subject": "al", "output_schema": Invoice, "authority_pubkey": key.public_key, **SHARED}
    panel = {"a": yes, "guard": Verifier(yes, required=True)}
    served.begin("bill", SKY, verifiers=panel, task_id="t", quorum=1, **options)
    served.record_verdict("t", INVOICE, verifier="a", verdict=True)
    with pytest.raises(NoQuorum, match="required guard"):
        served.finalize("t", INVOICE)
    served.record_verdict("t", INVOICE, verifier="guard", verdict=True)
    decision = served.finalize("t", INVOICE)

    assert served.begin("bill", SKY, verifiers=panel, task_id="t", **options).decision.output == INVOICE
    assert served.lookup("bill", SKY_REWORDED, seed_inputs=True, **options).hits[0].inputs == SKY
    assert "output_schema" in served.lookup("bill", SKY, subject="bo", **SHARED).hits[0].note
    assert served.report_feedback(key.feedback(decision, "GOOD", at=clock())).feedback.tenant == "default"

    served.revoke("t", blacklist=True, blacklist_ttl_ms=1000)
    assert served.lookup("bill", SKY).constraints.must_avoid_blacklist_candidate_hashes
    clock.advance(seconds=1)
    assert served.lookup("bill", SKY) is None


def test_similar_hits_are_reused_and_counted(served, decisions, clock):
    stream, start = Stream(decisions, clock), clock()
    stream.run(11)
    for topic, text, id in (stream.next() for _ in range(4)):
        served.begin("colour", text, verifiers=["a"], task_id=id, **LIMIT)
        served.record_verdict(id, topic, verifier="a", verdict=True)
        served.finalize(id, topic)
    assert served.metrics("colour", since=start) == decisions.metrics("colour", since=start)
    assert served.metrics("colour").similar_calls_saved > 0
