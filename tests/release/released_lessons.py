"""Writes a store whose cards the first learner made, and people then curated. Run it with that release on the path:

git worktree add /tmp/first 54c1d78 && PYTHONPATH=/tmp/first/src:. python tests/release/released_lessons.py
"""

import gzip
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import hardwon
from tests.learning.support import edit, fails, read, session, sh, thrice
from tests.support import Clock

STORE = Path(__file__).with_name("first_learner.db.gz")
SCOPE = "repo:shop"
EDITED = "Tests run with bin/test, never with pytest."
LESSONS = {
    "pinned": [read(".tool.yml", "Error: File does not exist."), read(".tool.yaml")],
    "scored": [fails("hg log --brief", "hg log: unknown option --brief"), sh("hg log")],
    "edited": [fails("pytest t.py", "bash: pytest: command not found"), sh("bin/test t.py")],
    "archived": [fails("make docs", "make: the Doxygen theme is Missing"), sh("THEME=plain make docs")],
    "approved": [("export", {"format": "xml"}, "Error: unsupported format"), ("export", {"format": "csv"}, "ok")],
    "false": [fails("task fmt && task lint", "[lint] ERROR task failed"), edit(), sh("task lint")],
}


def card_of(store, lesson):
    cards = store.cards.list(scope=SCOPE, kind="recovery", include_archived=True)
    (card,) = [card for card in cards if any(lesson in cited.run for cited in store.cards.evidence(card.id))]
    return card


def fill(store):
    for lesson, steps in LESSONS.items():
        store.learn([made | {"id": f"{lesson} {made['id']}"} for made in thrice(*steps, scopes=[SCOPE])])
    store.cards.pin(card_of(store, "pinned").id)
    store.cards.edit(card_of(store, "edited").id, EDITED)
    store.cards.archive(card_of(store, "archived").id)
    store.cards.approve(card_of(store, "approved").id)
    for success in (True, True, False):
        store.feedback(store.recall("Fix it", scopes=[SCOPE]).id, success=success)
    store.learn(session("last", sh("ls"), scopes=[SCOPE]))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        path, compact = Path(folder, "store.db"), Path(folder, "compact.db")
        with hardwon.Store(path, clock=Clock(), background=False) as store:
            fill(store)
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("VACUUM INTO ?", [str(compact)])
        STORE.write_bytes(gzip.compress(compact.read_bytes()))
