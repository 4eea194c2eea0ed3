"""A contender in a process of its own. It times its calls itself, so the pipe is no part of any figure."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any, Self

from benchmarks.speed.environment import ROOT


class Worker:
    """Calls the methods of the `Contender` in one of this package's modules."""

    def __init__(self, python: str | Path, module: str, variables: dict[str, str]) -> None:
        self._module = module
        self._process = subprocess.Popen(
            [python, "-m", __name__, module],
            cwd=ROOT,
            env=variables,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def call(self, method: str, *arguments: Any) -> Any:
        assert self._process.stdin and self._process.stdout
        print(json.dumps([method, arguments], default=str), file=self._process.stdin, flush=True)
        if not (reply := self._process.stdout.readline()):
            raise SystemExit(f"{self._module} failed in {method}; its error is above.")
        return json.loads(reply)

    def peak_megabytes(self) -> float:
        """Not `ru_maxrss`, which a process inherits from its parent."""
        status = Path(f"/proc/{self._process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6

    def forget_peak(self) -> None:
        Path(f"/proc/{self._process.pid}/clear_refs").write_text("5")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()


def timed(call: Callable[..., Any], /, *arguments: Any, **options: Any) -> tuple[float, Any]:
    """Milliseconds, and the result."""
    start = time.perf_counter()
    result = call(*arguments, **options)
    return (time.perf_counter() - start) * 1000, result


def _serve(module: str) -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever a library prints is no reply
    contender = import_module(f"{__package__}.{module}").Contender()
    for line in sys.stdin:
        method, arguments = json.loads(line)
        print(json.dumps(getattr(contender, method)(*arguments)), file=replies, flush=True)
    contender.close()


if __name__ == "__main__":
    _serve(sys.argv[1])
