"""A scripted agent. It is no model: it follows fixed habits, and knows of a site only what its prompt and the page say.

Without advice it tries each page's text box, then its links, those that share a word with the task first. With advice
it opens the first URL pattern that it can fill in, prefers the labels quoted, earlier ones first, and avoids what is
said to have failed.
"""

import re
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple
from urllib.parse import quote, urljoin

MOST_ACTIONS = 40
_TASK = re.compile(r'(?P<wanted>\w+) of .*?"(?P<subject>[^"]+)".*?(?P<start>http://\S+/)')
_AGREES = re.compile(r"accept|agree", re.I)


class Control(NamedTuple):
    ref: str
    role: str
    label: str


class Screen(NamedTuple):
    text: str
    controls: list[Control]


class Act(NamedTuple):
    verb: Literal["open", "click", "type", "back"]
    control: Control | None = None
    text: str = ""


Acts = Generator[Act, Screen, str | None]


@dataclass
class Agent:
    task: str
    prompt: str = ""
    actions: int = 0
    _tried: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._wanted, self._subject, self._start = _TASK.search(self.task).groups()
        self._worked, _, self._failed = self.prompt.partition("What failed")

    def acts(self) -> Acts:
        """Yields each action, is sent the screen after it, and returns the answer if it finds one."""
        for url in self._addresses():
            if answer := self._answer_on((yield from self._do(Act("open", text=url)))):
                return answer
        return (yield from self._explore((yield from self._do(Act("open", text=self._start)))))

    def _addresses(self) -> list[str]:
        advised = re.findall(r"`[\w.]*(/[^`<]*)<[^`<>]+>([^`<]*)`", self._worked)[:1]
        habits = [("/docs/", "")] if "documentation" in self.task and "`/docs/" not in self._failed else []
        return [urljoin(self._start, before + quote(self._subject) + after) for before, after in advised + habits]

    def _explore(self, screen: Screen) -> Acts:
        if button := next((c for c in screen.controls if c.role == "button" and _AGREES.search(c.label)), None):
            screen = yield from self._do(Act("click", button))
        while not (answer := self._answer_on(screen)) and self.actions < MOST_ACTIONS:
            control = self._choose(screen)
            if control is None:
                return None
            self._tried.add(control.label)
            act = Act("type", control, self._subject) if control.role == "textbox" else Act("click", control)
            if answer := (yield from self._explore((yield from self._do(act)))):
                return answer
            screen = yield from self._do(Act("back"))
        return answer

    def _choose(self, screen: Screen) -> Control | None:
        usable = [c for c in screen.controls if c.role in ("textbox", "link") and c.label != "Password"]
        fresh = [c for c in usable if c.label not in self._tried and f'"{c.label}"' not in self._failed]
        asked = set(re.findall(r"\w{4,}", self.task.lower()))

        def appeal(control: Control) -> tuple[int, int]:
            advised = self._worked.partition(f'"{control.label}"')
            shared = asked & set(re.findall(r"\w+", control.label.lower()))
            return len(advised[1] + advised[2]), len(shared)

        return max(fresh, key=appeal, default=None)

    def _answer_on(self, screen: Screen) -> str | None:
        found = re.search(rf"{self._wanted}: [\w ]+", screen.text, re.I)
        return found[0] if found and self._subject in screen.text else None

    def _do(self, act: Act) -> Generator[Act, Screen, Screen]:
        self.actions += 1
        return (yield act)
