"""What a node does, in the public API and plain JSON, so that a store of the first release can do it too.

Run as a program, with that release on the path, this hosts such stores. See `released.py`.
"""

import json
import logging
import sys
from dataclasses import asdict
from datetime import datetime

import hardwon
from hardwon.fleet import central, protocol, sidecar
from tests.fleet import support
from tests.fleet.support import SHOP


def learn(store, run):
    store.learn(run)


def recall(store, task):
    found = store.recall(task, scopes=[SHOP])
    return found.id, found.prompt


def score(store, success):
    support.score(store, success)


def curate(store, how, which):
    if cards := sorted(card.id for card in store.cards.list(include_archived=True)):
        getattr(store.cards, how)(cards[which % len(cards)])


def write(store, note, wording=None):
    card = store.cards.add(note, scope=SHOP)
    store.cards.edit(card.id, wording or note)


def decide(store, question="a", options=None):
    decision = support.decide(store, question, **options or {})
    return decision.task_id, decision.reused


def revoke(store, task_id):
    store.decisions.revoke(task_id)


def settle(store):
    store.decisions.sweep()


def remove(store, how, named):
    getattr(store, how)(**named)


def node(store):
    return store.status().node


def texts(store):
    return sorted(card.text for card in store.cards.list())


def close(store):
    store.close()


def pull(store, request, is_admin):
    return protocol.encode(central.pull(store._context, _read(protocol.PullRequest, request), is_admin=is_admin))


def push(store, request, is_admin):
    return protocol.encode(central.push(store._context, _read(protocol.PushRequest, request), is_admin=is_admin))


def sync(store):
    return asdict(sidecar.sync(store._context, _Parent()))


def _read(shape, text):
    return shape.model_validate(json.loads(text))


def _tell(*message):
    print(json.dumps(message), flush=True)


class _Parent:
    def pull(self, request):
        return self._ask("pull", request, protocol.PullAnswer)

    def push(self, request):
        return self._ask("push", request, protocol.PushAnswer)

    def _ask(self, way, request, shape):
        _tell(way, protocol.encode(request))
        if (answer := json.loads(sys.stdin.readline())) is None:
            raise protocol.SyncError("lost")
        return _read(shape, answer)


def _host():
    logging.disable()
    stores, clock = {}, []
    _tell("done", hardwon.__file__)
    while line := sys.stdin.readline():
        path, now, act, arguments = json.loads(line)
        clock[:] = [datetime.fromisoformat(now)]
        if path not in stores:
            stores[path] = hardwon.Store(path, clock=lambda: clock[0], embedder=support.Words(), background=False)
        try:
            _tell("done", globals()[act](stores[path], *arguments))
        except hardwon.HardwonError as error:
            _tell("raised", [type(error).__name__, str(error)])


if __name__ == "__main__":
    _host()
