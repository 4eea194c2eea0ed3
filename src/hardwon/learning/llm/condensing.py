"""Tells a run in a bounded number of characters, one line for each thing said or done."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from hardwon.ingest.refusals import typed_reason
from hardwon.lessons.run import Move, Run
from hardwon.privacy.lexicon import FILLER, words
from hardwon.privacy.orders import orders_in
from hardwon.privacy.origins import as_record
from hardwon.traces.echo import without_echoes
from hardwon.traces.model import Message

RUN_CHARACTERS = 3_800
POLICY_CHARACTERS = 900
ORDER_REMOVED = "[order removed]"

_WIDEST = 600
_MAX_LINES = 44
_CORRECTION = 8
_OBJECTS = re.compile(
    r"\b(?:no|not|never|don't|do not|stop|wrong|instead|actually|should have|shouldn't|why did)\b", re.I
)


@dataclass(frozen=True)
class Part:
    text: str
    weight: int
    """Its share of the room, and its line's claim to stay when lines must go."""


Line = Sequence[Part | str]


def condense(run: Run) -> str:
    """Every part is cut to a width in proportion to its weight, the widest at which the whole still fits."""
    lines = _fewer(list(_lines(run)))
    for width in range(_WIDEST, 0, -10):
        text = "\n".join(_written(line, width) for line in lines)
        if len(text) <= RUN_CHARACTERS:
            break
    return text


def policy(run: Run) -> str:
    """The sentences of the agent's own instructions that bear most on what it was asked and what it did."""
    told = "\n".join(without_echoes(message.text) for message in run.trace.messages if message.role == "system")
    sentences = list(dict.fromkeys(filter(None, (flat(s).lstrip("-#* ") for s in re.split(r"\n|(?<=\.) ", told)))))
    deeds = (move.call.action for move in run.moves if move.call.effect == "act")
    about = _stems(" ".join([run.trace.task[:2000], *deeds]))
    kept, room = set(), POLICY_CHARACTERS
    for sentence in sorted(sentences, key=lambda sentence: -len(about & _stems(sentence))):
        if len(sentence) < room:
            kept.add(sentence)
            room -= len(sentence) + 1
    return " ".join(sentence for sentence in sentences if sentence in kept)


def flat(text: str) -> str:
    """One line with no chat template's markers, so that no text can pass for a part of the prompt."""
    return " ".join("".join(filter(str.isprintable, " ".join(text.split()))).replace("<|", "< |").split())


def clip(text: str, width: int) -> str:
    """Errors and answers stand at the ends of a text, so the middle goes."""
    if len(text) <= width:
        return text
    return f"{text[: width * 2 // 3]}\u2026{text[len(text) - width // 3 :]}"


def _stems(text: str) -> set[str]:
    return {word[:5] for word in words(text) if word not in FILLER}


def _lines(run: Run) -> Iterator[Line]:
    said = [message for message in run.trace.messages if message.role != "system"]
    task = without_echoes(run.trace.task)
    events: list[tuple[int, Line]] = [(-1, ["user: ", _part(task, 4)])] if task else []
    for message in said:
        text = without_echoes(message.text)
        if text.strip() and (message.role, text) != ("user", task):
            weight = 3 if message is said[-1] else 2 if message.role == "user" else 1
            weight = _CORRECTION if message.role == "user" and _corrects(run, message) else weight
            events.append(
                (2 * message.position, ["user: " if message.role == "user" else "agent: ", _part(text, weight)])
            )
    events += [(2 * move.index + 1, _step(move, is_last=move is run.moves[-1])) for move in run.moves]
    reasons = ((move.index, typed_reason(move.step.result or "")) for move in run.moves if move.step.interrupted)
    events += [(2 * index + 2, ["user: ", _part(reason, _CORRECTION)]) for index, reason in reasons if reason]
    return (line for _, line in sorted(events, key=lambda event: event[0]))


def _corrects(run: Run, message: Message) -> bool:
    stopped_it = any(step.interrupted for step in run.trace.steps[max(message.position - 1, 0) : message.position])
    return message.position > 0 and (stopped_it or bool(_OBJECTS.search(message.text[:300])))


def _step(move: Move, *, is_last: bool) -> Line:
    step = move.step
    state = "FAILED " if step.failed else "STOPPED " if step.interrupted else "NO RESULT" if step.result is None else ""
    weight = 3 if step.failed or is_last else 2 if move.call.effect == "act" else 1
    result = without_echoes(step.result or "")
    record = as_record(result)
    arguments, shown = (
        _part(_terse(step.arguments), weight),
        _part(result if record is None else _terse(record), weight),
    )
    for order in orders_in(shown.text):
        shown = Part(shown.text.replace(order, ORDER_REMOVED), weight)
    return [f"step {move.index}: {clip(flat(step.tool), 60)}(", arguments, f") -> {state}", shown]


def _terse(value: object) -> str:
    """JSON's quotation marks are a third of its tokens."""
    return json.dumps(value, ensure_ascii=False, default=str).replace('\\"', "'").replace('"', "").strip("{}")


def _part(text: str, weight: int) -> Part:
    return Part(flat(clip(text, 2 * weight * _WIDEST)), weight)


def _fewer(lines: list[Line]) -> list[Line]:
    """Of a long run: the user's corrections, its ends, the user's other words, then the weightiest lines."""

    def claim(n: int) -> tuple[int, int]:
        weights = [part.weight for part in lines[n] if isinstance(part, Part)]
        weights += [min(part.weight, 3) for part in lines[max(n - 1, 0)] if isinstance(part, Part)]  # what followed one
        from_an_end = min(n, len(lines) - 1 - n)
        is_the_users = lines[n][0] == "user: "
        return -max(*weights, 5 * (from_an_end < 4), 4 * is_the_users), from_an_end

    kept: list[Line] = []
    previous = -1
    for n in sorted(sorted(range(len(lines)), key=claim)[:_MAX_LINES]):
        kept += [[f"({n - previous - 1} lines left out)"], lines[n]] if n > previous + 1 else [lines[n]]
        previous = n
    return kept


def _written(line: Line, width: int) -> str:
    return "".join(part if isinstance(part, str) else clip(part.text, part.weight * width) for part in line).rstrip()
