"""Runs that give a check something to object to."""

from hardwon import Step, Trace

REPO = ("repo:acme/shop",)
NO_PYTEST = "/usr/bin/python: No module named pytest"


def bash(command, result="ok", exit_code=0):
    return Step("bash", {"command": command}, result, failed=exit_code != 0, exit_code=exit_code)


def session(id, task, *steps, **fields):
    return Trace(id, task, REPO, "success", steps, **fields)


def instructed(store, words):
    store.learn(session(words, words, bash("ls"), metadata={"operator": True}))
    return store


def without_pytest(n):
    failed = bash(f"python -m pytest tests/test_{'abcdef'[n]}.py", NO_PYTEST, 1)
    return session(f"r{n}", f"Mend bug {n}", failed, bash(f"bin/test tests/test_{'abcdef'[n]}.py", "3 passed"))


def objection(store, command, **options):
    return store.check("bash", {"command": command}, scopes=REPO, **options).prompt
