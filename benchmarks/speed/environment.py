"""What the benchmark runs beside: the first release, mem0's virtual environment, and a PostgreSQL server."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
RELEASE = "54c1d78"
MEM0_VERSION = "2.2.1"

_MEM0_HOME = ROOT / ".venv-mem0"
_SHARED_PACKAGES = ("huggingface-hub", "numpy", "onnxruntime", "psycopg", "psycopg-binary", "tokenizers")
_OWN_PORT = "54339"  # not the tests' server, which this must not stop
_UV = [sys.executable, "-m", "uv", "--quiet"]


def has_release() -> bool:
    return subprocess.run(["git", "cat-file", "-e", RELEASE], cwd=ROOT, capture_output=True).returncode == 0


def release_source(folder: Path) -> Path:
    """Unpacks the release from git. It runs on the checkout's libraries, so that only hardwon's own code differs."""
    if not has_release():
        raise SystemExit(f"The benchmark needs commit {RELEASE}, the release. Run `git fetch --unshallow`.")
    (home := folder / "release").mkdir(exist_ok=True)
    archive = subprocess.run(["git", "archive", RELEASE, "src"], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
    subprocess.run(["tar", "-x"], cwd=home, input=archive, check=True)
    return home / "src"


def mem0_python() -> Path:
    """Installs mem0 if need be, with the very versions of the embedder's libraries and the driver that hardwon has."""
    pins = [f"mem0ai=={MEM0_VERSION}", "qdrant-client==1.21.0", "psycopg-pool", "filelock"]
    pins += [f"{name}=={version(name)}" for name in _SHARED_PACKAGES]
    python, installed = _MEM0_HOME / "bin" / "python", _MEM0_HOME / "installed.txt"
    if not (installed.exists() and installed.read_text().split() == pins):
        subprocess.run([*_UV, "venv", "--clear", "--python", sys.executable, _MEM0_HOME], check=True)
        subprocess.run([*_UV, "pip", "install", "--python", python, *pins], check=True)
        installed.write_text("\n".join(pins))
    return python


def variables(folder: Path) -> dict[str, str]:
    """For every child process: default settings, cached bytecode, no telemetry, and no files in the home folder."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("HARDWON_")}
    return inherited | {
        "PYTHONDONTWRITEBYTECODE": "",
        "HARDWON_HOOK_IDLE_SECONDS": "10",  # the hook's resident process is gone soon after its section
        "MEM0_TELEMETRY": "False",
        "MEM0_DIR": str(folder / "mem0-home"),
    }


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
