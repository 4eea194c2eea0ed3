import pytest

OPENING = " ".join(f"Rule {n}: be polite, and never promise what paragraph {n} does not allow." for n in range(30))
NOTES = {
    "Resize the pictures in this folder": "To resize images, use Pillow's thumbnail.",
    "Add an index to the orders table": "Create database indexes concurrently, or the table is locked.",
    "Convert these timestamps to local time": "Convert time zones with zoneinfo.",
}


@pytest.fixture
def store(open_store):
    store = open_store(background=False)
    for note in NOTES.values():
        store.cards.add(note, scope="general")
    return store


def served(store, task):
    prompt = store.recall(task, record=False).prompt
    return [note for note in NOTES.values() if note in prompt]


@pytest.mark.parametrize("repeats", [1, 30])
def test_a_general_card_is_found_behind_a_long_opening(store, repeats):
    for request, note in NOTES.items():
        assert served(store, f"{OPENING * repeats}\n{request}") == [note]


def test_a_request_between_two_long_passages_is_found_once_they_are_known(store):
    store.recall(f"{OPENING}\nSay hello.\n{OPENING}")
    for request, note in NOTES.items():
        assert served(store, f"{OPENING}\n{request}.\n{OPENING}") == [note]


def test_tasks_that_differ_in_a_detail_are_still_found_by_what_they_share(store):
    request = "Resize the pictures in this folder and keep the originals, so that all the images fit on a small screen"
    for number in (17, 18):
        assert served(store, f"{request} and load quickly for the customer with number {number}") == [
            NOTES[next(iter(NOTES))]
        ]
