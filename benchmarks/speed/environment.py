"""What the benchmark runs beside: mem0's virtual environment, and a PostgreSQL server."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
MEM0_VERSION = "2.2.1"

_MEM0_HOME = ROOT / ".venv-mem0"
_SHARED_PACKAGES = ("huggingface-hub", "numpy", "onnxruntime", "psycopg", "psycopg-binary", "tokenizers")
_OWN_PORT = "54339"  # not the tests' server, which this must not stop


def mem0_python() -> Path:
    """Installs mem0 if need be, with the very versions of the embedder's libraries and the driver that hardwon has."""
    pins = [f"mem0ai=={MEM0_VERSION}", "qdrant-client==1.21.0", "psycopg-pool"]
    pins += [f"{name}=={version(name)}" for name in _SHARED_PACKAGES]
    python, installed = _MEM0_HOME / "bin" / "python", _MEM0_HOME / "installed.txt"
    if not (installed.exists() and installed.read_text().split() == pins):
        subprocess.run([sys.executable, "-m", "venv", "--clear", _MEM0_HOME], check=True)
        (_MEM0_HOME / ".gitignore").write_text("*\n")
        subprocess.run([python, "-m", "pip", "install", "--quiet", *pins], check=True, stdout=sys.stderr)
        installed.write_text("\n".join(pins))
    return python


def variables(folder: Path) -> dict[str, str]:
    """For every child process: default settings, no telemetry, and no files in the home folder."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("HARDWON_")}
    return inherited | {"MEM0_TELEMETRY": "False", "MEM0_DIR": str(folder / "mem0-home")}


@contextmanager
def postgres_server() -> Iterator[str]:
    if url := os.environ.get("HARDWON_TEST_POSTGRES"):
        yield url
        return
    script, settings = ROOT / "scripts" / "postgres", {**os.environ, "HARDWON_PG_PORT": _OWN_PORT}
    url = subprocess.run([script, "start"], env=settings, check=True, stdout=subprocess.PIPE, text=True).stdout
    try:
        yield url.strip()
    finally:
        subprocess.run([script, "stop"], env=settings, check=True)
