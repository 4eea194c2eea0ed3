"""Names the repository that a coding agent worked in, the same from any of its folders, worktrees and clones."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path

from hardwon.traces.model import Step
from hardwon.traces.values import as_text, first

_LONGEST_NAME = 150
_MOST_CLONES_OF_CLONES = 4
_WORKTREE = re.compile(r"/\.(?:claude/)?worktrees/[^/]+")
_NO_REPOSITORY = re.compile(r"(?:[A-Za-z]:)?(?:/(?:home|Users)/[^/]+|/root|)|[.~]")
_REMOTE = re.compile(r"(?:(?!file:)[a-z+]{3,10}://(?:\S*@)?[^/\s@]+/|(?:[^/\s]*@)?[\w.-]{2,}:(?!//))([\w./~%-]+)")
# What hosts and proxies put in a repository's address that is no part of its name.
_HOSTS_OWN = re.compile(r"\A(?:v3|scm|git)/(?=.+/)|(?<=/)_git/|\.git\Z")
_CONFIGURED = re.compile(r'^\s*\[remote "([^"]+)"\][^\[]*?^\s*url\s*=\s*"?([^"\r\n]+)', re.M)

_ASKS_GIT = re.compile(r"\bgit (?:remote|push|pull|fetch|config|rev-parse)\b")
_ASKS_FOR_ORIGIN = re.compile(r"\bgit (?:remote get-url origin|config (?:--get |get )?remote\.origin\.url)\b")
_ASKS_ANOTHER_REMOTE = re.compile(r"\bgit (?:push|pull|fetch)(?: -\S+)* (?!origin\b)[A-Za-z]|--all\b|--recurse")
_LISTED_ORIGIN = re.compile(r"^(?:origin\s+|remote\.origin\.url=|\s*Fetch URL: )(\S+)", re.M)
_TRANSFER = re.compile(r"^(?:To|From) (\S+)$", re.M)
_MOVE = re.compile(r"""\b(?:cd|pushd) +["']?([^\s"';&|)]+)""")

_may_look_at_disk = ContextVar("may_look_at_disk", default=True)


@dataclass(frozen=True)
class Checkout:
    root: str
    name: str
    """`owner/name`, or a bare name where no remote is known. Empty for a folder that is no project, such as a home."""

    @property
    def scopes(self) -> tuple[str, ...]:
        name = self.name[:_LONGEST_NAME].strip()
        return (f"repo:{name}",) if name and name.isprintable() else ()


@contextmanager
def of_another_machine() -> Iterator[None]:
    """For runs that were sent here: their folders are not this machine's, and must reveal nothing about it."""
    token = _may_look_at_disk.set(False)
    try:
        yield
    finally:
        _may_look_at_disk.reset(token)


def checkout_of(directory: str, *, remote: str = "", steps: Iterable[Step] = ()) -> Checkout:
    """By the first that is known of: the recorded remote, the checkout on disk, git's output, the folder's name."""
    folder = directory.replace("\\", "/").rstrip("/")
    worktree = _WORKTREE.search(folder)
    found = _on_disk(folder)
    asked = list(_git_steps(steps, folder))
    root = found.root if found else _shown_root(asked, folder) or (folder[: worktree.end()] if worktree else folder)
    main = folder[: worktree.start()] if worktree else root
    found = found or (_on_disk(main) if worktree else None)
    local = found.name if found else "" if _NO_REPOSITORY.fullmatch(main) else main.rpartition("/")[2]
    name = _name_in(remote) or (local if "/" in local else _shown_name(asked)) or local
    return Checkout(directory if root == folder and "\\" in directory else root, name)


def _name_in(url: str) -> str:
    """Only the address's path is kept, so no credentials are."""
    address = _REMOTE.match(url.strip())
    return _HOSTS_OWN.sub("", address[1].strip("/")) if address else ""


def _on_disk(folder: str, clones: int = 0) -> Checkout | None:
    """Reads git's files: running git in a folder that a transcript names would obey that folder's configuration."""
    path = Path(folder)
    with suppress(OSError, ValueError):
        if not (_may_look_at_disk.get() and path.is_absolute() and path.is_dir()):
            return None
        root = next((each for each in (path, *path.parents) if (each / ".git").exists()), None)
        if root is None or _NO_REPOSITORY.fullmatch(root.as_posix()):  # a home folder's repository holds dotfiles
            return None
        shared = _shared_folder(root)
        url = _main_remote(shared)
        source = _on_disk(url.removeprefix("file://"), clones + 1) if url and clones < _MOST_CLONES_OF_CLONES else None
        own_name = (shared.parent if shared.name == ".git" else shared).name.removesuffix(".git")
        return Checkout(root.as_posix(), source.name if source else _name_in(url) or own_name)
    return None


def _shared_folder(root: Path) -> Path:
    """The git folder that holds the configuration. A worktree's `.git` is a file that leads there."""
    folder = root / ".git"
    if folder.is_file():
        folder = root / folder.read_text("utf-8").removeprefix("gitdir:").strip()
    common = folder / "commondir"
    return (folder / common.read_text("utf-8").strip() if common.is_file() else folder).resolve()


def _main_remote(git_folder: Path) -> str:
    remotes = dict(_CONFIGURED.findall((git_folder / "config").read_text("utf-8", errors="replace")))
    return str(remotes.get("origin") or next(iter(remotes.values()), "")).strip()


def _git_steps(steps: Iterable[Step], folder: str) -> Iterator[tuple[str, str]]:
    """Git commands with their output, until the agent leaves for what may be another repository."""
    for step in steps:
        command = as_text(first(step.arguments, "command", "cmd"))
        places = [*_MOVE.findall(command), as_text(step.arguments.get("workdir")) or folder]
        if not all(place == "." or f"{folder}/".startswith(place.rstrip("/") + "/") for place in places):
            return
        if step.succeeded and _ASKS_GIT.search(command):
            yield command, step.result or ""


def _shown_root(asked: list[tuple[str, str]], folder: str) -> str:
    lines = (line for command, output in asked if "--show-toplevel" in command for line in output.splitlines())
    return next((line for line in lines if line and f"{folder}/".startswith(f"{line}/")), "")


def _shown_name(asked: list[tuple[str, str]]) -> str:
    urls = []
    for command, output in asked:
        urls += _LISTED_ORIGIN.findall(output)
        urls += output.splitlines() if _ASKS_FOR_ORIGIN.search(command) else []
        urls += [] if _ASKS_ANOTHER_REMOTE.search(command) else _TRANSFER.findall(output)
    return next((name for name in map(_name_in, urls) if "/" in name), "")
