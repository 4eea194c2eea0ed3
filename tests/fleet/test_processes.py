"""Two central servers on one PostgreSQL and three sidecars, as real processes that are killed while they sync."""

import itertools
import queue
import threading
import time
from contextlib import ExitStack, closing, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import psycopg
import pytest

import hardwon
from tests.fleet.support import SHOP, card_on, decide, knowledge, lesson, node
from tests.server.support import Server, bearer, eventually, token_for

PATIENCE = 300  # seconds; five servers start at once, perhaps on a busy machine
BLOCKED = "SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY(pg_blocking_pids(pid))"


def until(check):
    """Polls slowly, to leave the cores to the servers."""
    eventually(lambda: check() or time.sleep(0.3), PATIENCE)


class Balancer(ThreadingHTTPServer):
    """Takes turns between the central servers. A sidecar calls under its number, so a fault can single it out."""

    def __init__(self, servers):
        super().__init__(("127.0.0.1", 0), Forwarding)
        self.turns, self.client = itertools.cycle(servers), httpx2.Client(trust_env=False, timeout=60)
        self.faults = {}
        self.killed = queue.Queue()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()
        self.client.close()


class Forwarding(BaseHTTPRequestHandler):
    def do_POST(self):
        _, sidecar, path = self.path.split("/", 2)
        body, central = self.rfile.read(int(self.headers["Content-Length"])), next(self.server.turns)
        headers = {name: self.headers[name] for name in ("Authorization", "Content-Type")}

        def forward():
            with suppress(httpx2.TransportError):
                return self.server.client.post(f"{central.url}/{path}", content=body, headers=headers)

        fault = self.server.faults.get(int(sidecar))
        answer = fault(forward, central, body) if fault else forward()
        if answer is not None:  # otherwise the connection just ends
            with suppress(OSError):
                self.send_response(answer.status_code)
                self.end_headers()
                self.wfile.write(answer.content)

    def log_message(self, *_):
        pass


class Cluster(ExitStack):
    def __init__(self, database, paths, open_store):
        super().__init__()
        self.database, token = database, token_for(database, "write")
        self.centrals = [self.enter_context(closing(Server(database))) for _ in range(2)]
        self.balancer = self.enter_context(closing(Balancer(self.centrals)))
        self.sidecars, self.tokens = [], [token_for(path, "write") for path in paths]
        for n, path in enumerate(paths):
            env = {"HARDWON_CENTRAL_URL": f"http://127.0.0.1:{self.balancer.server_port}/{n}"}
            env |= {"HARDWON_CENTRAL_TOKEN": token, "HARDWON_SYNC_EVERY_SECONDS": 0.3}
            self.sidecars.append(self.enter_context(closing(Server(path, env=env))))
        self.stores = [open_store(location) for location in (*paths, database)]

    def start(self, *servers):
        for server in [server.start(wait=False) for server in servers]:
            until(server._is_ready)

    def call(self, n, path, body):
        answer = self.balancer.client.post(self.sidecars[n].url + path, json=body, headers=bearer(self.tokens[n]))
        return answer.raise_for_status().json()

    def work(self, n, round):
        """Two runs and one outcome, as an agent in the pod would send them."""
        self.call(n, "/v1/learn", [lesson(f"{round}{n}-refund"), lesson(f"{round}{n}-cancel", tool="cancel")])
        recall = self.call(n, "/v1/recall", {"task": "Please refund order 17", "scopes": [SHOP]})
        assert "`settle" in recall["prompt"]
        self.call(n, "/v1/feedback", {"recall_id": recall["id"], "success": True})

    def once(self, n, fault):
        """`fault` sees each request of sidecar n until it calls `kill`."""

        def kill(server, after=0.0):
            del self.balancer.faults[n]
            killer = threading.Timer(after, lambda: (server.kill(), self.balancer.killed.put(server)))
            killer.start()
            if not after:
                killer.join()

        self.balancer.faults[n] = partial(fault, kill)

    def victims(self, count):
        return [self.balancer.killed.get(timeout=PATIENCE) for _ in range(count)]

    def agree(self):
        return all(knowledge(store) == knowledge(self.stores[-1]) for store in self.stores[:-1])


def central_dies_inside_a_push(database):
    """The server is held up in its transaction, after it has moved the cursor, and killed there."""

    def fault(kill, forward, central, body):
        if b'"evidence"' not in body:
            return forward()
        with psycopg.connect(database) as blocker:
            blocker.execute("LOCK evidence IN EXCLUSIVE MODE")
            request = threading.Thread(target=forward)
            request.start()
            eventually(lambda: blocker.execute(BLOCKED).fetchone())
            kill(central)
        request.join()
        return None

    return fault


def dies_after_central_took_its_outcome(sidecar):
    def fault(kill, forward, central, body):
        answer = forward()
        is_taken = b'"outcome"' in body and answer is not None and answer.json().get("accepted")
        return kill(sidecar) if is_taken else answer

    return fault


def dies_while_taking_a_page(sidecar):
    def fault(kill, forward, central, body):
        answer = forward()
        if answer is not None and answer.json().get("facts"):
            kill(sidecar, after=0.01)
        return answer

    return fault


@pytest.mark.slow
def test_a_fleet_that_is_killed_during_sync_ends_with_the_same_cards_and_counts_everywhere(new_location):
    with ExitStack() as stack:
        database, paths = new_location("postgresql"), [new_location() for _ in range(3)]
        cluster = Cluster(database, paths, lambda at: stack.enter_context(hardwon.Store(at, background=False)))
        stack.enter_context(cluster)
        cluster.start(*cluster.centrals, *cluster.sidecars)
        first, second, third, central = cluster.stores

        cluster.once(0, central_dies_inside_a_push(database))
        cluster.work(0, "a")
        down = cluster.victims(1)

        cluster.once(1, dies_after_central_took_its_outcome(cluster.sidecars[1]))
        cluster.work(1, "a")
        down += cluster.victims(1)

        cluster.work(2, "a")
        cluster.once(2, dies_while_taking_a_page(cluster.sidecars[2]))
        cluster.work(0, "b")
        down += cluster.victims(1)

        [survivor] = set(cluster.centrals) - set(down)
        survivor.kill()
        cluster.work(0, "c")  # with no central at all
        decision = decide(first)
        third.cards.archive(card_on(third, "cancel").id)
        second.retract(run="a1-cancel", node=node(second))

        cluster.start(survivor, *down)
        cluster.work(1, "b")
        until(lambda: (card_on(central).support, card_on(central).successes) == (6, 6) and cluster.agree())
        assert [server.stop() for server in (*cluster.sidecars, *cluster.centrals)] == [0] * 5

        for store in cluster.stores:
            refund, cancel = card_on(store), card_on(store, "cancel")
            assert (refund.support, refund.successes, refund.failures) == (6, 6, 0)
            assert (cancel.support, cancel.status) == (5, "archived")
            assert store.decisions.get(decision.task_id).output == decision.output
        assert cluster.agree() and central.traces.list() == []
