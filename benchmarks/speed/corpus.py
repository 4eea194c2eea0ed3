"""Seeded texts: cards, the tasks that ask for them, and runs to learn from."""

import json
import random
from collections.abc import Iterator
from itertools import islice
from typing import Any


def _options(text: str) -> list[str]:
    return [option.strip() for option in text.split(",")]


_SYSTEMS = _options(
    """the billing API, the warehouse portal, the CRM, the payroll system, the booking site, the support desk,
    the data lake, the build server, the staging cluster, the mobile backend, the tax gateway, the shipping broker,
    the identity service, the search index, the analytics database, the partner extranet, the claims system,
    the library catalogue, the clinic scheduler, the trading desk, the ad platform, the mail relay, the wiki,
    the package mirror, the video pipeline, the fleet tracker, the school register, the permit office,
    the hotel channel manager, the lab inventory"""
)
_ACTIONS = _options(
    """export, import, delete, merge, refund, approve, archive, rename, upload, download, validate, schedule, cancel,
    reconcile, translate, sign, restore, duplicate, publish, encrypt, split, reassign, audit, migrate, print"""
)
_THINGS = _options(
    """invoices, purchase orders, customer accounts, timesheets, reservations, tickets, parquet files, release tags,
    container images, push tokens, VAT returns, shipping labels, user roles, synonyms, dashboards, contracts,
    insurance claims, loan records, appointments, price quotes, campaigns, mailing lists, attachments, lock files,
    subtitles, route plans, report cards, floor plans, room rates, blood samples, gift cards, bank statements,
    certificates, product photos, survey answers, expense reports, feature flags, coupons, backups, meter readings"""
)
_FAULTS = _options(
    """times out after a minute, returns an empty page, drops the last row, is refused with a conflict,
    hits the rate limit, logs the user out, garbles accented letters, shifts dates by a day, runs out of memory,
    leaves a stale lock, asks for a captcha, rounds the totals, sends a second email, ignores the filter,
    fails on a missing column, needs a manager's consent, redirects to the login page, deadlocks at night,
    reports success too early, rejects large files, loses the sort order, breaks on a blank name,
    charges the fee twice, uses yesterday's cache, hangs behind the proxy"""
)
_REMEDIES = _options(
    """send smaller batches, refresh the token first, follow the cursor, wait for the job to finish, ask for UTF-8,
    give times in UTC, stream the response, close the draft first, use the bulk endpoint, pass an idempotency key,
    switch off notifications, quote the identifiers, read the schema first, retry with backoff, use the replica,
    compress the payload, sort by id, clear the cookies, pin the API version, request the admin scope,
    do a dry run, open the advanced tab, unlink the children first, poll the status page, use the legacy form"""
)
_CARDS = (
    "When you {action} {thing}, {system} {fault}; {remedy}.",
    "To {action} {thing} in {system}, {remedy}, or it {fault}.",
    "In {system}, {remedy} to {action} {thing}. Otherwise it {fault}.",
    "A call to {action} {thing} {fault} on {system}. What works: {remedy}.",
)
_TASKS = (
    "Please {action} {period}'s {thing} for {team} in {system}, and tell me if anything goes wrong.",
    "{team} needs someone to {action} the {thing} from {period}. They are kept in {system}.",
    "Log in to {system}, find the {thing} that {team} changed {period}, and {action} them.",
    "Can you {action} all {thing} of {period} using {system}? It is urgent for {team}.",
)
_PERIODS = _options("last week, this month, last quarter, this year, yesterday, last spring")
_TEAMS = _options("the Lisbon office, finance, the night shift, our auditors, the sales team, legal, head office")
_STATES = _options("settled, approved, verified, unlocked, signed, reviewed, activated, indexed")

SCOPE, ERROR_SCOPE = "service:office", "service:records"
KINDS_OF_ERROR = 200
GENERAL_CARDS = 200
"""The first so many cards stand in `general`, which every recall searches as well as its own scope."""


def _distinct(templates: tuple[str, ...], seed: str) -> Iterator[str]:
    chance, seen = random.Random(seed), set()
    slots = {"system": _SYSTEMS, "action": _ACTIONS, "thing": _THINGS, "fault": _FAULTS, "remedy": _REMEDIES}
    slots |= {"period": _PERIODS, "team": _TEAMS}
    while True:
        text = chance.choice(templates).format(**{slot: chance.choice(options) for slot, options in slots.items()})
        if text not in seen:
            seen.add(text)
            yield text


def cards(count: int) -> list[str]:
    """A longer list begins with the shorter."""
    return list(islice(_distinct(_CARDS, "cards"), count))


def tasks(seed: str = "tasks") -> Iterator[str]:
    """None comes twice, since the embedder remembers recent texts."""
    return _distinct(_TASKS, seed)


def question(n: int) -> str:
    return f"What is the refund policy for order {n}, which was delivered late and arrived damaged?"


def refusal(number: int) -> tuple[str, dict[str, int], str]:
    """A tool, its arguments and its error. The kinds of error come round again, each time about another record."""
    kind, record = number % KINDS_OF_ERROR, 10_000 + number
    action, state = _ACTIONS[kind % len(_ACTIONS)], _STATES[kind // len(_ACTIONS)]
    return f"{action}_record", {"record": record}, f"Error: 409 cannot {action} record {record}: it is not {state} yet"


def remedy(error: str) -> str:
    """The tool that clears a refusal."""
    return f"mark_{error.split()[-2]}"


def run(number: int, task: str, scope: str) -> dict[str, Any]:
    """A run in the plain format that meets an error and recovers from it."""
    tool, arguments, error = refusal(number)
    steps = [
        ("get_record", json.dumps({**arguments, "status": "open", "lines": [{"item": n} for n in range(8)]})),
        (tool, error),
        (remedy(error), "ok"),
        (tool, "done"),
    ]
    messages: list[dict[str, Any]] = [{"role": "user", "content": task}]
    for n, (name, result) in enumerate(steps):
        call = {"id": f"c{n}", "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
        messages.append({"role": "assistant", "content": None, "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": f"c{n}", "content": result})
    return {"id": f"run-{number}", "task": task, "scopes": [scope], "outcome": "success", "messages": messages}


def runs(count: int, scope: str) -> Iterator[dict[str, Any]]:
    return (run(number, task, scope) for number, task in zip(range(count), tasks("runs"), strict=False))
