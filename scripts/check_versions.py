"""Checks that the ranges in pyproject.toml are true. `constraints.txt` stands for their newest end.

lowest      Installs every dependency at its declared floor, and runs the tests on SQLite.
neighbours  Resolves hardwon beside the newest release of packages that users have, and runs its main job on the
            versions that result. The neighbours themselves are not installed, so torch is never downloaded.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from check_install import ROOT, run, run_main_job
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

NEIGHBOURS = (
    "browser-use",
    "cohere",
    "crewai",
    "fastembed",
    "litellm",
    "sentence-transformers",
    "sqlalchemy<2.1",
    "transformers",
)
TOOLS = ("dev", "docs")  # extras for working on hardwon, which are only ever installed at their pins
UV = [sys.executable, "-m", "uv", "--quiet"]

Pins = dict[str, str]


def resolve(folder: Path, *requirements: str, resolution: str = "highest") -> Pins:
    (folder / "wanted.in").write_text("\n".join(requirements))
    options = ["--no-header", "--no-annotate", "--python", sys.executable, "--resolution", resolution]
    pins = folder / "resolved.txt"
    pins.unlink(missing_ok=True)  # uv would prefer the versions that it finds there
    run(*UV, "pip", "compile", "wanted.in", "--output-file", pins, *options, cwd=folder)
    return dict(line.split("==") for line in pins.read_text().splitlines())


def install(folder: Path, pins: Pins, requirement: str) -> Path:
    """Returns the bin folder of a new environment."""
    folder.mkdir()
    (folder / "pins.txt").write_text("\n".join(f"{name}=={version}" for name, version in pins.items()))
    run(*UV, "venv", "--python", sys.executable, "env", cwd=folder)
    run(*UV, "pip", "install", "--python", "env", "--constraint", "pins.txt", requirement, cwd=folder)
    return folder / "env" / "bin"


def declared(*, with_extras: bool) -> list[str]:
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = [lines for name, lines in project["optional-dependencies"].items() if with_extras and name not in TOOLS]
    lines = [line for group in (project["dependencies"], *extras) for line in group]
    others = (wanted for wanted in map(Requirement, lines) if wanted.name != project["name"])
    return [str(wanted) for wanted in others if not wanted.marker or wanted.marker.evaluate()]


def floor_faults(requirements: list[str], pins: Pins) -> list[str]:
    """A floor that another package pushes up would never be tested."""
    faults = []
    for requirement in map(Requirement, requirements):
        found = Version(pins[canonicalize_name(requirement.name)]).release
        floors = [Version(part.version).release for part in requirement.specifier if part.operator in (">=", "==")]
        if not floors:
            faults.append(f"{requirement} declares no floor.")
        elif found[: len(floors[0])] != floors[0]:
            faults.append(f"{requirement} installs no lower than {'.'.join(map(str, found))}. Raise its floor.")
    return faults


def lowest(folder: Path, pytest_arguments: list[str]) -> None:
    requirements = declared(with_extras=True)
    pins = resolve(folder, *requirements, resolution="lowest-direct")
    if faults := floor_faults(requirements, pins):
        sys.exit("\n".join(faults))
    direct = {canonicalize_name(Requirement(line).name) for line in requirements}
    bin = install(folder / "lowest", {name: pins[name] for name in direct}, f"{ROOT}[dev]")
    run_main_job(bin, folder)
    on_sqlite = {name: value for name, value in os.environ.items() if name not in ("CI", "HARDWON_TEST_POSTGRES")}
    tests = [bin / "pytest", "-q", "-rfE", "--numprocesses", "auto", "--maxprocesses", "4"]
    sys.exit(subprocess.run([*tests, *pytest_arguments], cwd=ROOT, env=on_sqlite, check=False).returncode)


def neighbours(folder: Path) -> None:
    core = declared(with_extras=False)
    alone, tried = resolve(folder, *core), []
    for neighbour in NEIGHBOURS:
        name = Requirement(neighbour).name
        newest = f"{name}=={resolve(folder, neighbour)[name]}"
        pins = {name: version for name, version in resolve(folder, *core, newest).items() if name in alone}
        if pins not in tried:
            tried.append(pins)
            run_main_job(install(folder / name, pins, str(ROOT)), folder / name)
        older = [f"{name} {version}" for name, version in pins.items() if version != alone[name]]
        print(f"Beside {newest}, the main job runs on: {', '.join(older) or 'the newest versions'}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("check", choices=["lowest", "neighbours"])
    arguments, for_pytest = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        lowest(Path(scratch), for_pytest) if arguments.check == "lowest" else neighbours(Path(scratch))
