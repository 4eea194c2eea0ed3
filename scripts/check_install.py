"""Installs hardwon as a user would, from a wheel and from a git URL, and runs its main job outside the checkout.

Both are made from the last commit. Run it with `make check-install`.
"""

import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MAX_CORE_PACKAGES = 49
PIP = ["-m", "pip", "--disable-pip-version-check"]

DASHBOARD = """
import hardwon
from fastapi.testclient import TestClient
from hardwon.server.app import create_app
import re
with hardwon.Store("hardwon.db") as store, TestClient(create_app(store)) as client:
    page = client.get("/dashboard/sign-in").raise_for_status().text
    print(client.get(re.search(r'href="([^"]+[.]css[^"]*)"', page)[1]).raise_for_status().headers["content-type"])
"""


def run(*line: str | Path, cwd: Path, status: int = 0) -> str:
    done = subprocess.run(line, cwd=cwd, capture_output=True, text=True, check=False)
    if done.returncode != status:
        sys.exit(f"{line} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout + done.stderr


def expect(pattern: str, output: str) -> None:
    if not re.search(pattern, output):
        sys.exit(f"Expected {pattern!r} in:\n{output}")


def run_main_job(bin: Path, folder: Path) -> None:
    expect("Learned from 11 runs", run(bin / "hardwon", "learn", ROOT / "examples" / "runs.jsonl", cwd=folder))
    expect("settle_order", run(bin / "hardwon", "recall", "Refund my order", "--all-scopes", cwd=folder))
    expect("Embedded 0 ", run(bin / "hardwon", "reindex", cwd=folder))  # recall alone would do without the model


def install(folder: Path, requirement: str) -> Path:
    """Returns the new environment's bin folder, once the main job has run in it."""
    folder.mkdir()
    bin = folder / "env" / "bin"
    run(sys.executable, "-m", "venv", "env", cwd=folder)
    run(bin / "python", *PIP, "install", "--no-compile", "-c", ROOT / "constraints.txt", requirement, cwd=folder)
    run_main_job(bin, folder)
    return bin


def main(folder: Path) -> None:
    url = ROOT.as_uri().replace("file://", "git+file://localhost")  # older pips take no URL without a host
    run(sys.executable, *PIP, "wheel", "--no-deps", url, cwd=folder)
    (wheel,) = folder.glob("hardwon-*.whl")

    bin = install(folder / "wheel", str(wheel))
    listed = json.loads(run(bin / "python", *PIP, "list", "--format=json", cwd=folder))
    packages = {package["name"] for package in listed} - {"pip", "setuptools"}
    if len(packages) > MAX_CORE_PACKAGES:
        sys.exit(f"The core installs {len(packages)} packages: {sorted(packages)}")
    expect("'server' extra", run(bin / "hardwon", "serve", cwd=folder / "wheel", status=1))
    print(f"The wheel runs the main job, with {len(packages)} packages.")

    bin = install(folder / "git", f"hardwon[server] @ {url}")
    expect("text/css", run(bin / "python", "-c", DASHBOARD, cwd=folder / "git"))
    print("The install from git runs the main job and the dashboard.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
