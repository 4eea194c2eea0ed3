"""Central + sidecar: what one pod learns, another is told. Needs the `server` extra.

Each pod's store is opened in this process. `hardwon serve` with the same two settings syncs in the same way.
"""

import tempfile
from pathlib import Path

from sidecar import server
from standalone import refund

import hardwon


def main(folder: Path) -> None:
    with (
        server(folder / "central.db") as (url, token),
        hardwon.Store(folder / "a.db", central_url=url, central_token=token) as pod_a,
        hardwon.Store(folder / "b.db", central_url=url, central_token=token) as pod_b,
    ):
        print("Pod A:")
        refund(pod_a, 17)
        pod_a.flush()
        for pod in (pod_a, pod_b):
            pod.sync()  # each would within ten seconds anyway
        print(f"Pod B, which holds {len(pod_b.traces.list())} traces:")
        refund(pod_b, 42)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
