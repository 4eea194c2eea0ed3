import numpy as np

from hardwon.search.service import Entry, Search

WIDTH = 24


class Fake:
    def __init__(self, name="fake", width=WIDTH):
        self.name, self.width = name, width

    def embed(self, texts):
        return np.ones((len(texts), self.width))


def unit(rows):
    return (rows / np.linalg.norm(rows, axis=-1, keepdims=True)).astype(np.float32)


def points(count, *, seed=0, width=WIDTH, around=0.0):
    return unit(around + np.random.default_rng(seed).normal(size=(count, width)))


def named(rows, prefix="v"):
    return {f"{prefix}{n}": row for n, row in enumerate(rows)}


def exact(vectors, query, k):
    return sorted(vectors, key=lambda id: -float(vectors[id] @ query))[:k]


class Process:
    def __init__(self, db, clock, **embedder):
        self.db, self.clock, self.search = db, clock, Search(Fake(**embedder))

    def write(self, tenant="a"):
        return self.db.write(tenant, self.clock())

    def put(self, vectors, bucket="shop", *, tenant="a", space="cards"):
        with self.write(tenant) as tx:
            self.search.put(tx, space, [Entry(id, bucket, vector) for id, vector in vectors.items()])

    def remove(self, ids, *, tenant="a"):
        with self.write(tenant) as tx:
            self.search.remove(tx, "cards", list(ids))

    def erase(self, tenant="a"):
        with self.write(tenant) as tx:
            tx.record("ERASED", "")
            return self.search.erase_tenant(tx)

    def optimise(self, tenant="a"):
        return self.search.optimise(self.db, tenant)

    def nearest(self, query, k=10, buckets=("shop",), *, tenant="a", space="cards"):
        with self.db.read(tenant) as session:
            return self.search.nearest(session, space, buckets, query, k)

    def survey(self, query, k=10, buckets=("shop",), *, tenant="a"):
        """As a recall searches."""
        with self.db.read(tenant) as session:
            (found,), _ = self.search.survey(session, "cards", [buckets], [], query, k)
        return sorted(found, key=found.get, reverse=True)
