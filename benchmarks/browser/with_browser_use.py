"""Runs one task through browser-use, with the scripted agent in the model's place, and saves the history file.

It runs in browser-use's own environment: `python -m benchmarks.browser.with_browser_use BROWSER TASK FILE`.
"""

import asyncio
import os
import re
import sys
from typing import Any

from benchmarks.browser.agent import Act, Agent, Control, Screen

_ROLES = {"a": "link", "input": "textbox", "button": "button"}
_CONTROL = re.compile(r"\[(\d+)\]<(a|input|button)\b(?:[^\n]*?aria-label=(.+?)(?= [\w-]+=| />)|[^\n]*\n\s*([^\n]+))")


class ScriptedModel:
    model = model_name = name = provider = "scripted"
    _verified_api_keys = True

    def __init__(self, task: str) -> None:
        self._acts, self._started = Agent(task).acts(), False

    async def ainvoke(self, messages: list[Any], output_format: Any = None, **_: Any) -> Any:
        from browser_use.llm.views import ChatInvokeCompletion

        text = (
            "".join(message.text for message in messages)
            .rpartition("<browser_state>")[2]
            .partition("</browser_state>")[0]
        )
        controls = [Control(ref, _ROLES[tag], name or inner) for ref, tag, name, inner in _CONTROL.findall(text)]
        try:
            actions = _spelled(self._acts.send(Screen(text, controls) if self._started else None))
        except StopIteration as end:
            actions = [{"done": {"text": end.value or "I could not find it.", "success": bool(end.value)}}]
        self._started = True
        thoughts = dict.fromkeys(("evaluation_previous_goal", "memory", "next_goal"), "")
        return ChatInvokeCompletion(completion=output_format.model_validate(thoughts | {"action": actions}), usage=None)


def _spelled(act: Act) -> list[dict[str, Any]]:
    target = {"index": int(act.control.ref)} if act.control else {}
    return {
        "open": [{"navigate": {"url": act.text}}],
        "click": [{"click": target}],
        "type": [{"input": target | {"text": act.text}}, {"send_keys": {"keys": "Enter"}}],
        "back": [{"go_back": {}}],
    }[act.verb]


async def main(browser: str, task: str, file: str) -> None:
    import browser_use

    session = browser_use.Browser(cdp_url=browser, enable_default_extensions=False)
    options = {"use_vision": False, "use_judge": False, "directly_open_url": False}
    agent = browser_use.Agent(task, llm=ScriptedModel(task), browser=session, **options)
    history = await agent.run(max_steps=40)
    for item in history.history:
        item.state.screenshot_path = None
    history.save_to_file(file)


if __name__ == "__main__":
    os.environ.update(dict.fromkeys(("ANONYMIZED_TELEMETRY", "BROWSER_USE_CLOUD_SYNC"), "false"))
    os.environ.update(BROWSER_USE_VERSION_CHECK="false", BROWSER_USE_LOGGING_LEVEL="result")
    asyncio.run(main(*sys.argv[1:]))
