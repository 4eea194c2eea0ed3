"""Separates what a person typed from what a harness, a slash command, a skill or a hook added in their name."""

import re
from collections.abc import Iterator
from typing import Literal

Part = tuple[Literal["system", "user"], str]

_NOTICE = re.compile(
    r"# AGENTS\.md instructions|Caveat: The messages below|\[Request interrupted by user|\w{1,30} hook feedback:"
    r"|Base directory for this skill:|This session is being continued from a previous conversation"
    r"|Another language model started to solve this problem"
)
# By name, since applications wrap their users' own words in elements such as <user_message>.
_ELEMENT = re.compile(
    r"^[ \t]{0,20}<(system-reminder|(?:task|bash)-notification|teammate-message|user-prompt-submit-hook|skill"
    r"|local-command-\w{1,10}|bash-(?:input|stdout|stderr)|ide_\w{1,20}|environment_context|user_instructions"
    r"|turn_aborted|user_shell_command|user_action|subagent_notification|hook_prompt|codex_\w{1,30}"
    r"|recommended_plugins)(?: [^>\n]{0,500})?>",
    re.M,
)
_SLASH_COMMAND = re.compile(r"<command-(name|args)>([^<]*)")
_IDE_CONTEXT, _IDE_REQUEST = "# Context from my IDE setup:", "\n## My request for Codex:"


def parts(text: str) -> Iterator[Part]:
    """A user's message in pieces, each under the role of its real author. Some may be blank."""
    if _NOTICE.match(text):
        yield "system", text
    elif text.startswith(("<command-name>", "<command-message>")):
        yield _slash_command(text)
    elif text.startswith(_IDE_CONTEXT):
        context, _, request = text.partition(_IDE_REQUEST)
        yield from (("system", context), ("user", request))
    else:
        yield from _around_elements(text)


def _slash_command(text: str) -> Part:
    """A command that prompts the model has its message first; Claude Code's own, such as /model, have their name."""
    typed = {name: value.strip() for name, value in _SLASH_COMMAND.findall(text)}
    if typed.get("name", "").startswith("/") and text.startswith("<command-message>"):
        return "user", f"{typed['name']} {typed.get('args', '')}"
    return "system", text


def _around_elements(text: str) -> Iterator[Part]:
    typed, position = [], 0
    while opening := _ELEMENT.search(text, position):
        closing = f"</{opening[1]}>"
        end = text.find(closing, opening.end())
        end = len(text) if end < 0 else end + len(closing)
        yield "system", text[opening.start() : end]
        typed.append(text[position : opening.start()])
        position = end
    yield "user", "".join([*typed, text[position:]])
