"""A browser without a screen, and a store with something on every page."""

from dataclasses import dataclass
from html.parser import HTMLParser

from fastapi import FastAPI
from fastapi.testclient import TestClient

from hardwon.db.tables.runs import traces
from hardwon.decisions.governance.signing import SigningKey
from hardwon.server import dashboard
from hardwon.server.dashboard.notices import pick
from hardwon.server.tokens import create_token
from tests.holdout.support import SHOP, record_harm
from tests.support import refund_run, run
from tests.thrift import with_known_routes


class Html(HTMLParser):
    def __init__(self, response):
        super().__init__()
        self.tags, self._words, self._links, self._in_link = [], [], [], False
        self.feed(response.text)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        if tag == "a":
            self._in_link = True
            self._links.append((dict(attributes)["href"], []))

    def handle_endtag(self, tag):
        self._in_link = self._in_link and tag != "a"

    def handle_data(self, data):
        self._words += data.split()
        if self._in_link:
            self._links[-1][1].extend(data.split())

    def links(self, words):
        """The addresses of the links that say exactly this."""
        return [href for href, said in self._links if " ".join(said) == words]

    @property
    def text(self):
        return " ".join(self._words)

    def all(self, name, /, **wanted):
        return [found for tag, found in self.tags if tag == name and wanted.items() <= found.items()]

    def field(self, name):
        return self.all("input", name=name)[0]["value"]


def pages_alone(store):
    """The API's routes take longer to set up than most of these tests take to run."""
    app = FastAPI()
    app.state.store = store
    dashboard.mount(app)
    return with_known_routes(app, "pages")


class Visitor(TestClient):
    def __init__(self, store, role=None, *, tenant=None, app=pages_alone, **options):
        super().__init__(app(store), **options)
        self.csrf = Html(self.get("/dashboard/sign-in")).field("csrf")
        if role:
            self.token, self.secret = create_token(store.for_tenant(tenant or store.tenant), role)
            self.csrf = Html(self.submit("/sign-in", token=self.secret, next="/review")).field("csrf")

    def open(self, path, **query):
        return self.get(f"/dashboard{path}", params=query or None)

    def read(self, path, **query):
        response = self.open(path, **query)
        assert response.status_code == 200, response.text
        return Html(response).text

    def follow(self, page, words):
        return Html(self.get(page.links(words)[0]))

    def submit(self, path, **fields):
        return self.post(f"/dashboard{path}", data={"csrf": self.csrf, **fields})


@dataclass
class Filled:
    pages: dict
    """For each route that shows something, an address."""
    changes: dict
    """For each route that changes something, the role that it needs, an address and a valid form."""


def picked(card):
    return str(pick(card))


def waiting_cards(store, count):
    """In approve mode, what a model wrote waits for a person."""
    store.cards.add_many([f"Lesson {n}." for n in range(count)], scope=SHOP, author="model")
    return store.cards.list(status="pending")


def park(store, id, error):
    with store._context.write() as tx:
        tx.update(traces, {"status": "parked", "attempts": 3, "last_error": error}, id=id)


def fill(store, words):
    """Puts `words` wherever a user's text can go."""
    store.learn([refund_run("first"), refund_run("second", 18)])
    steps = [(words, {words: words}, f"Error: {words}"), ("look", {}, words)]
    store.learn(run(f"a/../{words}", words, *steps, scopes=[f"repo:{words}"], outcome="failure"))
    store.submit(refund_run("stuck"))
    park(store, "stuck", words)

    learned = store.cards.edit(store.cards.list(kind="recovery", scope=SHOP)[0].id, f"Settle it. {words}")
    card = store.cards.add(f"Ask first. {words}", scope=f"repo:{words}")
    store.cards.edit(card.id, f"Never ask. `{words}` {words}")
    record_harm(store, card)
    gone = store.cards.archive(store.cards.add(f"Old: {words}", scope=SHOP).id, reason=words)
    doubted = store.cards.add(f"Doubtful: {words}", scope="repo:doubt")
    for _ in range(6):
        store.feedback(store.recall("Anything", scopes=["repo:doubt"]).id, success=False)

    for id in (words, "again"):
        verifiers = {words: lambda inputs, output: True}
        store.decisions.decide(words, {words: 1}, executor=lambda _: {"say": words}, verifiers=verifiers, task_id=id)
    advisories, key = store.decisions.advisories, SigningKey.generate()
    advisories.add_admin(key.public_key, name=words)
    new, signed, unwanted = (
        advisories.create({"reuse_max_attempts": n}, reason=words, task_type=words) for n in range(3)
    )
    advisories.approve(signed.advisory_id, admin_node_id=key.public_key, signature=key.sign(signed.approval_message))

    path, lesson = f"/cards/{card.id}", {"text": "New words.", "outcome": "success"}
    pages = {name: (name, {}) for name in LISTS}
    pages |= {
        "/cards/{id}": (path, {"old": 1}),
        "/cards/{id}/edit": (f"{path}/edit", {}),
        "/traces/run": ("/traces/run", {"id": f"a/../{words}"}),
        "/decisions/task": ("/decisions/task", {"id": words}),
    }
    signature = {"admin": key.public_key, "signature": key.sign(new.approval_message)}
    applied = {"id": signed.advisory_id, "policy_hash": signed.suggested_policy_hash}
    changes = {
        "/cards/new": ("write", "/cards/new", {**lesson, "scope": SHOP}),
        "/cards/{id}/edit": ("write", f"{path}/edit", {**lesson, "version": 2}),
        "/cards/{id}/revert": ("write", f"{path}/revert", {"version": 1}),
        "/cards/{id}/hand-back": ("write", f"/cards/{learned.id}/hand-back", {}),
        "/review": ("write", "/review", {"verdict": "approve", "picked": picked(doubted)}),
        "/review/undo": ("write", "/review/undo", {"verdict": "approve", "picked": picked(doubted)}),
        "/cards/{id}/restore": ("write", f"/cards/{gone.id}/restore", {}),
        **{f"/cards/{{id}}/{verb}": ("write", f"{path}/{verb}", {}) for verb in ("pin", "unpin")},
        "/traces/retry": ("write", "/traces/retry", {"id": "stuck"}),
        "/advisories/approve": ("admin", "/advisories/approve", {"id": new.advisory_id, **signature}),
        "/advisories/apply": ("admin", "/advisories/apply", applied),
        "/advisories/reject": ("admin", "/advisories/reject", {"id": unwanted.advisory_id}),
    }
    return Filled(pages, changes)


LISTS = ["/", "/holdout", "/cards", "/cards/new", "/review", "/recall", "/traces", "/decisions", "/advisories"]
LISTS += ["/scopes", "/checks", "/cards/guesses"]
