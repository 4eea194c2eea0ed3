"""What can be said of a call before it runs. Learning and the check read a call in this one way."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Literal

from hardwon.calls.arguments import key_name
from hardwon.calls.registry import language_of
from hardwon.lessons.contrast.sources import Scalar, Speech, holds, is_date, scalars
from hardwon.privacy.lexicon import is_everyday
from hardwon.privacy.origins import Privacy, has_id_shape, is_identifying_key, is_money_key, is_setting_key
from hardwon.traces.call import Call
from hardwon.traces.model import Step

Sort = Literal["setting", "value", "guess", "taken", "after", "without", "act"]
Trait = tuple[Sort, str, str]
"""One of:

setting, argument, its JSON    one of the tool's own alternatives, which the user did not ask for
value, argument, its JSON      any other value of the agent's own that does not look like a customer's
guess, argument, ""            an id, address, date or figure that neither the user nor a result gave
taken, argument, source        a value from that call's result, or from the user if the source is ""
after, look-up, ""             an action that came after this look-up; `without` is the opposite
act, action, ""                the action itself
"""

_PLAIN = re.compile(r"[\w .:/+,=*-]{1,32}", re.ASCII)
_MOST_LOOKS = 12


def subject_of(call: Call) -> str:
    """The form under which a call is compared with others. "" for the work on a task's own files."""
    if call.effect == "edit" or call.runs_own_code or not call.forms:
        return ""
    return call.action if call.action in call.forms else call.forms[0]


def is_an_action(call: Call) -> bool:
    return call.effect == "act" and language_of(call).method(call, "")


class Lead:
    """What led up to a call: the user's words, and the calls that were made."""

    def __init__(self, said: str, privacy: Privacy, steps: Sequence[Step] = ()) -> None:
        self._speech, self._privacy = Speech(said), privacy
        self._results = [(step.tool, (step.result or "").lower()) for step in steps]
        self._looks: dict[str, None] = {}

    def add(self, step: Step, call: Call) -> None:
        self._results.append((subject_of(call) or call.tool, (step.result or "").lower()))
        if call.effect == "look" and not step.failed and (look := subject_of(call)):
            self._looks[look] = None

    def traits(self, call: Call) -> Iterator[Trait]:
        if is_an_action(call):
            yield from (("after", look, "") for look in list(self._looks)[:_MOST_LOOKS])
        for key, value in scalars(call.fields) if language_of(call).takes_data else ():
            # The tool names its arguments, but a key inside one may be data, as in a map from customer to share.
            if key_name(key, self._privacy) == key and (key in call.fields or is_everyday(key)):
                yield from self._of_argument(key, value)

    def _of_argument(self, key: str, value: Scalar) -> Iterator[Trait]:
        if self._speech.supplies(key, value):
            yield "taken", key, ""
        elif self._privacy.is_setting(key, value):
            yield "setting", key, json.dumps(value)
        elif source := next((call for call, result in reversed(self._results) if holds(result, value)), ""):
            yield "taken", key, source
        else:
            if is_identifying_key(key) or (
                has_id_shape(str(value)) and len(str(value)) > 3 and not is_setting_key(key)
            ):
                yield "guess", key, ""
            own = self._speech.without(value) if isinstance(value, str) else value
            if self._may_be_nobodys(key, own):
                yield "value", key, json.dumps(own)

    def _may_be_nobodys(self, key: str, value: Scalar) -> bool:
        """A day, a small figure, or everyday words, under a name that is not a person's, an id's or an amount's."""
        text = str(value)
        if is_identifying_key(key) or is_money_key(key) or not _PLAIN.fullmatch(text) or not re.search(r"\w", text):
            return False
        named = re.findall(r"[A-Za-z]+", text)
        is_plain = all(is_everyday(word) and not self._privacy.is_personal(word) for word in named)
        return is_date(value) or (is_plain and sum(map(str.isdigit, text)) <= 4)
