import pytest

import hardwon
from hardwon.search.differing import boilerplate_of, what_differs
from tests.decisions.support import decide

OPENING = " ".join(
    f"Rule {n}: answer politely, and never promise what paragraph {n} does not allow." for n in range(20)
)
CHINESE = "你是一家银行的客服助理。请始终礼貌地回答问题并且不要承诺政策不允许的事情。客户的消息如下。"
REQUESTS = {
    "card": "My new card has not arrived yet",
    "rate": "Which exchange rate do you use for dollars",
    "close": "Please close my account for good",
}
SHAPES = {
    "opening": lambda text: f"{OPENING}\nCustomer: {text}",
    "ending": lambda text: f"{text}\n{OPENING}",
    "field": lambda text: {"instructions": OPENING, "message": text},
    "unpunctuated": lambda text: "the same preamble " * 400 + text,
}


def answers(decisions, inputs):
    bundle = decisions.lookup("colour", inputs)
    return [hit.reuse_payload for hit in bundle.hits] if bundle else []


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_what_differs_decides_between_requests_with_a_long_common_part(new_location, shape):
    with hardwon.Store(new_location(), background=False) as store:
        for answer, text in REQUESTS.items():
            assert answers(store.decisions, shape(text)) == []
            decide(store.decisions, answer, shape(text))
        assert answers(store.decisions, shape("The new card still has not arrived")) == ["card"]
        assert answers(store.decisions, shape("I want to close my account")) == ["close"]


def test_the_right_seed_is_found_among_many_with_one_opening_also_after_an_import(decisions, another):
    for n in range(24):
        decide(decisions, n, f"{OPENING} about{n} thing{n} item{n}")
    copy = another()
    copy.import_knowledge(decisions.export_knowledge(task_type="colour"))
    for store in (decisions, copy):
        for n in (0, 1, 12):
            assert answers(store, f"{OPENING} about{n} thing{n} item{n} please") == [n]


def test_one_question_about_another_long_document_is_no_seed(local):
    lease, will = (" ".join(f"{name}{n}" for n in range(40)) + "." for name in ("lease", "will"))
    for document, question in [(lease, "when"), (lease, "who signed it"), (will, "how much")]:
        decide(local, question, {"document": document, "question": question})
    assert answers(local, {"document": will, "question": "who signed it"}) == []


def test_a_long_request_that_is_sent_again_with_a_postscript_is_still_similar(local):
    decide(local, "first", OPENING)
    assert answers(local, f"{OPENING} Any news?") == ["first"]


@pytest.mark.parametrize(
    ("text", "others", "left"),
    [
        (
            f"{OPENING} How do I get a refund for it?",
            [f"{OPENING} How do I get a card?"],
            "How do I get a refund for it?",
        ),
        (f"Hello Al. {OPENING} Refund me.", [f"Hello Bo. {OPENING} Block it."], "Hello Al. Refund me."),
        (f"{CHINESE}我的卡丢了", [f"{CHINESE}汇率是多少"], "我的卡丢了"),
        ("Please tell me how I can get a refund", ["Please tell me how I can get a card"], None),
        (f"{OPENING} Refund me.", [f"{OPENING} Refund me.", "something else"], None),
    ],
)
def test_only_a_long_passage_that_other_requests_share_is_left_out(text, others, left):
    assert boilerplate_of(text, others).strip(text) == (left or text)


def test_a_passage_that_only_two_requests_share_stays_in_what_is_stored():
    text, *others = (f"{OPENING} {request}." for request in REQUESTS.values())
    assert [what_differs(text, others[:n]) for n in (1, 2)] == [text, f"{REQUESTS['card']}."]
