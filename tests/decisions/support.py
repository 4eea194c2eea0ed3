"""Stand-ins for executors, verifiers and the embedding model."""

import re
import zlib

import numpy as np

from hardwon.db import events
from hardwon.db.tables import metadata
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
