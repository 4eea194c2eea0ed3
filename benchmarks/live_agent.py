"""Does hardwon help a real model? A text-to-SQL agent answers the same questions with it and without it.

python benchmarks/live_agent.py --base-url URL --model NAME --out FOLDER [--tasks 30] [--seed 0]

The key, if the endpoint needs one, is read from OPENAI_API_KEY. A run that was stopped goes on from FOLDER.
"""

import argparse
import json
import os
import random
import re
import sqlite3
import sys
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass, field
from itertools import count
from math import comb, sqrt
from pathlib import Path
from statistics import fmean
from typing import Any

import httpx2

import hardwon

ARMS = ("without", "with")
SCOPE = "db:bike-hire"

SCHEMA = """
CREATE TABLE riders (rider_id INTEGER PRIMARY KEY, full_name TEXT, home_town TEXT, birth_year INTEGER);
CREATE TABLE bikes (bike_id INTEGER PRIMARY KEY, maker TEXT, weight_kg INTEGER, gears INTEGER);
CREATE TABLE trips (trip_id INTEGER PRIMARY KEY, rider_id INTEGER, bike_id INTEGER, minutes INTEGER, fare INTEGER);
"""
TOWNS = ("Leeds", "York", "Bath", "Derby", "Exeter")
MAKERS = ("Alder", "Birch", "Cedar", "Hazel", "Rowan")
IDS = (3, 7, 11, 14, 18)
QUESTIONS = (
    ("How many riders live in {}?", "SELECT count(*) FROM riders WHERE home_town = '{}'", TOWNS),
    ("How many riders were born after {}?", "SELECT count(*) FROM riders WHERE birth_year > {}", range(1970, 1995, 5)),
    ("What is the name of rider {}?", "SELECT full_name FROM riders WHERE rider_id = {}", IDS),
    ("How many bikes were made by {}?", "SELECT count(*) FROM bikes WHERE maker = '{}'", MAKERS),
    ("What is the weight of bike {}?", "SELECT weight_kg FROM bikes WHERE bike_id = {}", IDS),
    ("How many bikes have more than {} gears?", "SELECT count(*) FROM bikes WHERE gears > {}", range(2, 12, 2)),
    ("How many trips took more than {} minutes?", "SELECT count(*) FROM trips WHERE minutes > {}", range(20, 70, 10)),
    ("What did rider {} pay for all trips together?", "SELECT sum(fare) FROM trips WHERE rider_id = {}", IDS),
    ("How long was the longest trip on bike {}?", "SELECT max(minutes) FROM trips WHERE bike_id = {}", IDS),
    (
        "How many trips were made by riders from {}?",
        "SELECT count(*) FROM trips JOIN riders USING (rider_id) WHERE home_town = '{}'",
        TOWNS,
    ),
)

INSTRUCTIONS = (
    "You answer questions from a SQLite database. Reply with one SQL statement and nothing else. "
    "SELECT sql FROM sqlite_master shows the schema. The first other query that runs is your answer."
)
# A small model follows an example better than a rule. This one is about another database.
EXAMPLE = (
    ("user", "Tables: symphonies\nQuestion: In which key is symphony 9?"),
    ("assistant", "SELECT tonality FROM symphonies WHERE opus = 9;"),
    ("user", "Error: no such column: tonality"),
    ("assistant", "SELECT sql FROM sqlite_master;"),
    ("user", "sql\nCREATE TABLE symphonies (opus INTEGER, main_key TEXT)\nQuestion: In which key is symphony 9?"),
    ("assistant", "SELECT main_key FROM symphonies WHERE opus = 9;"),
)
_LOOKS_AT_SCHEMA = re.compile(r"pragma|sqlite_(master|schema)", re.IGNORECASE)
_MAX_ROWS = 20


@dataclass(frozen=True)
class Question:
    text: str
    sql: str


@dataclass
class Episode:
    number: int
    arm: str
    question: str
    success: bool = False
    tool_errors: int = 0
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    transcript: list[tuple[str, str]] = field(default_factory=list)


def database() -> sqlite3.Connection:
    draw, db = random.Random(0), sqlite3.connect(":memory:")
    db.executescript(SCHEMA)
    for n in range(1, 121):
        db.execute(
            "INSERT INTO riders VALUES (?, ?, ?, ?)", (n, _name(draw), draw.choice(TOWNS), draw.randint(1960, 2005))
        )
    for n in range(1, 91):
        db.execute(
            "INSERT INTO bikes VALUES (?, ?, ?, ?)", (n, draw.choice(MAKERS), draw.randint(9, 28), draw.randint(1, 14))
        )
    for n in range(1, 1501):
        trip = (n, draw.randint(1, 120), draw.randint(1, 90), draw.randint(3, 90), draw.randint(2, 30))
        db.execute("INSERT INTO trips VALUES (?, ?, ?, ?, ?)", trip)
    db.commit()
    db.execute("PRAGMA query_only = ON")
    db.set_authorizer(_only_reading)
    return db


def _name(draw: random.Random) -> str:
    return " ".join("".join(draw.choices(("ka", "lo", "mi", "ren", "su", "tor"), k=3)).title() for _ in range(2))


def _only_reading(action: int, name: str | None, *_: object) -> int:
    """The statements come from a model: none may attach a file, or change the database for the next task."""
    describes = action == sqlite3.SQLITE_PRAGMA and (name or "").lower() in ("table_info", "table_list")
    return (
        sqlite3.SQLITE_DENY
        if action in (sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_PRAGMA) and not describes
        else sqlite3.SQLITE_OK
    )


def questions(seed: int) -> list[Question]:
    """In rounds, each of which asks every kind of question once, in a new order and about a new value."""
    draw = random.Random(seed)
    rounds = [
        [Question(text.format(values[n]), sql.format(values[n])) for text, sql, values in QUESTIONS] for n in range(5)
    ]
    return [question for kinds in rounds for question in draw.sample(kinds, len(kinds))]


def statement_in(reply: str) -> str:
    return " ".join(re.sub(r"```(sql)?", "", reply).split(";")[0].split())


def execute(db: sqlite3.Connection, sql: str) -> tuple[list[Any], str]:
    """The rows, and the same as the agent reads them."""
    ticks = count()
    db.set_progress_handler(lambda: next(ticks) > 1_000, 10_000)
    cursor = db.execute(sql)
    rows, header = cursor.fetchmany(_MAX_ROWS), [column[0] for column in cursor.description or ()]
    return rows, "\n".join(" | ".join(map(str, row)) for row in (header, *rows))


class Agent:
    def __init__(self, client: httpx2.Client, options: argparse.Namespace) -> None:
        self._client, self._options = client, options

    def answer(self, episode: Episode, question: Question, notes: str, step: Callable[..., str]) -> None:
        """The arms differ only in `notes`, which come before the question, and in what `step` adds to an error."""

        def asking(known: str) -> list[tuple[str, str]]:
            return [("user", f"{notes}\n{known}\nQuestion: {question.text}".strip())]

        turns, schema = asking("Tables: riders, bikes, trips"), list[str]()
        with closing(database()) as db:
            expected = db.execute(question.sql).fetchall()
            for _ in range(self._options.max_steps):
                sql = statement_in(self._ask(episode, turns))
                episode.transcript += [turns[-1], ("assistant", f"{sql};")]
                try:
                    rows, shown = execute(db, sql)
                except sqlite3.Error as error:
                    episode.tool_errors += 1
                    hint = step("run_sql", {"query": sql}, error=str(error))
                    turns += [("assistant", f"{sql};"), ("user", f"Error: {error}\n{hint}".strip())]
                    continue
                step("run_sql", {"query": sql}, result=shown)
                if not _LOOKS_AT_SCHEMA.search(sql):
                    episode.success = rows == expected
                    return
                # A small model repeats a wrong query that it can still see, so it starts afresh with the schema.
                schema.append(shown)
                turns = asking("\n".join(dict.fromkeys(schema)))

    def _ask(self, episode: Episode, turns: Sequence[tuple[str, str]]) -> str:
        messages = [{"role": role, "content": text} for role, text in (("system", INSTRUCTIONS), *EXAMPLE, *turns)]
        request = {"model": self._options.model, "messages": messages, "temperature": 0, "stop": [";"]}
        response = self._client.post("chat/completions", json=request | {"max_tokens": self._options.max_tokens})
        reply = response.raise_for_status().json()
        episode.calls += 1
        episode.prompt_tokens += reply["usage"]["prompt_tokens"]
        episode.completion_tokens += reply["usage"]["completion_tokens"]
        return str(reply["choices"][0]["message"]["content"] or "")


def play(agent: Agent, store: hardwon.Store, number: int, arm: str, question: Question) -> Episode:
    episode = Episode(number, arm, question.text)
    if arm == "without":
        agent.answer(episode, question, "", lambda *_, **__: "")
        return episode
    # No `with`: an endpoint that goes away is no verdict on the cards, and the task is asked again on resuming.
    task = store.task(question.text, scopes=[SCOPE])
    agent.answer(episode, question, task.prompt, task.step)
    (task.succeed if episode.success else task.fail)()
    task.finish()
    store.flush()
    return episode


def run(options: argparse.Namespace) -> list[Episode]:
    journal = options.out / "episodes.jsonl"
    journal.touch()
    done = [Episode(**json.loads(line)) for line in journal.read_text("utf-8").splitlines()]
    key = os.environ.get("OPENAI_API_KEY")
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    with (
        httpx2.Client(base_url=options.base_url, headers=headers, timeout=options.timeout) as client,
        hardwon.Store(options.out / "lessons.db") as store,
    ):
        plan = [
            (n, arm, question) for n, question in enumerate(questions(options.seed)[: options.tasks]) for arm in ARMS
        ]
        for number, arm, question in plan[len(done) :]:
            done.append(play(Agent(client, options), store, number, arm, question))
            with journal.open("a", encoding="utf-8") as file:
                print(json.dumps(asdict(done[-1])), file=file)
            print(f"task {number + 1} {arm}: {'right' if done[-1].success else 'wrong'}", file=sys.stderr)
    return done[: len(plan)]


def wilson(successes: int, trials: int, z: float = 1.96) -> tuple[float, float]:
    centre, spread = successes + z * z / 2, z * sqrt(successes * (trials - successes) / trials + z * z / 4)
    return max(0, (centre - spread) / (trials + z * z)), (centre + spread) / (trials + z * z)


def bootstrap(values: Sequence[float]) -> tuple[float, float]:
    draw = random.Random(0)
    means = sorted(fmean(draw.choices(values, k=len(values))) for _ in range(10_000))
    return means[249], means[9_749]


def mcnemar(gained: int, lost: int) -> float:
    """Exact and two-sided."""
    return min(1.0, 2 * sum(comb(gained + lost, n) for n in range(min(gained, lost) + 1)) / 2 ** (gained + lost))


def report(episodes: Sequence[Episode]) -> str:
    without, with_ = ([episode for episode in episodes if episode.arm == arm] for arm in ARMS)
    lines = [f"| {len(with_)} tasks, 95% intervals | without | with hardwon | paired difference |", "|---|---|---|---|"]
    for name in ("success", "tool_errors", "calls", "prompt_tokens", "completion_tokens"):
        before, after = ([getattr(episode, name) for episode in arm] for arm in (without, with_))
        change = [b - a for a, b in zip(before, after, strict=True)]
        digits = {"success": ".0%", "prompt_tokens": ".0f", "completion_tokens": ".0f"}.get(name, ".2f")
        intervals = [wilson(sum(arm), len(arm)) if name == "success" else bootstrap(arm) for arm in (before, after)]
        cells = [
            f"{fmean(values):{sign}{digits}} ({low:{sign}{digits}} to {high:{sign}{digits}})"
            for values, (low, high), sign in zip(
                (before, after, change), (*intervals, bootstrap(change)), ("", "", "+"), strict=True
            )
        ]
        lines.append(f"| {name.replace('_', ' ')}{'' if name == 'success' else ' a task'} | {' | '.join(cells)} |")
    changes = [b.success - a.success for a, b in zip(without, with_, strict=True)]
    gained, lost = changes.count(1), changes.count(-1)
    verdict = (
        f"Right only with hardwon: {gained}. Right only without: {lost}. McNemar's p = {mcnemar(gained, lost):.3f}."
    )
    return "\n".join([*lines, "", verdict])


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--base-url", required=True, help="such as http://127.0.0.1:8000/v1")
    parser.add_argument("--model", required=True)
    parser.add_argument("--out", type=Path, required=True, help="a folder for the transcripts and the store")
    parser.add_argument("--tasks", type=int, default=30, choices=range(1, len(questions(0)) + 1), metavar="1..50")
    parser.add_argument("--seed", type=int, default=0, help="orders the questions")
    parser.add_argument("--max-steps", type=int, default=4)
    parser.add_argument("--max-tokens", type=int, default=64, help="for one reply")
    parser.add_argument("--timeout", type=float, default=600, help="seconds for one reply")
    options = parser.parse_args(arguments)
    options.out.mkdir(parents=True, exist_ok=True)
    design = json.dumps({name: getattr(options, name) for name in ("model", "seed", "max_steps", "max_tokens")})
    saved = options.out / "design.json"
    if saved.exists() and saved.read_text("utf-8") != design:
        parser.error(f"{options.out} holds a run with other options: {saved.read_text('utf-8')}. Name a new folder.")
    saved.write_text(design, "utf-8")
    try:
        print(report(run(options)))
    except httpx2.HTTPError as error:
        sys.exit(f"The endpoint failed: {error}\nRun the same command again to go on from the last finished task.")


if __name__ == "__main__":
    main()
