"""What Claude Code is told at each event of a turn."""

from functools import partial
from pathlib import Path
from typing import Any

from hardwon.ingest import harness_text
from hardwon.ingest.checkouts import checkout_of
from hardwon.ingest.failure import make_step
from hardwon.integrations import hook_transcripts
from hardwon.integrations.hook_client import REFUSED_INPUT
from hardwon.integrations.objections import identity, objection
from hardwon.live.sessions import AgentSession
from hardwon.traces.model import Step
from hardwon.traces.values import as_text, dicts_in


def answer_to(event: dict[str, Any], session: AgentSession) -> dict[str, str]:
    name, transcript = event["hook_event_name"], Path(event.get("transcript_path") or "")
    scopes = checkout_of(hook_transcripts.first_directory(transcript) or as_text(event.get("cwd"))).scopes
    if name == "PreToolUse":
        return _before_call(event, transcript, scopes, session)
    if name == "UserPromptSubmit":
        context = _at_prompt(as_text(event.get("prompt")), transcript, scopes, session)
    elif name == "SessionStart":
        context = _at_start(event.get("source"), transcript, scopes, session)
    else:
        hints = (session.hint(step, scopes) for step in _finished_calls(event) if step.failed)
        context = "\n\n".join(dict.fromkeys(filter(None, hints)))
    return {"additionalContext": context} if context else {}


def _before_call(
    event: dict[str, Any], transcript: Path, scopes: tuple[str, ...], session: AgentSession
) -> dict[str, str]:
    """It never answers "allow", which would pass over the user's own permission prompt."""
    step = make_step(event.get("tool_name") or "", event.get("tool_input"))
    so_far = partial(hook_transcripts.run_so_far, transcript, as_text(event.get("agent_id")))
    reason = objection(session.objection(step, identity(step.tool, step.arguments), scopes, so_far))
    return {"permissionDecision": "deny", "permissionDecisionReason": reason} if reason else {}


def _at_prompt(prompt: str, transcript: Path, scopes: tuple[str, ...], session: AgentSession) -> str:
    """A notification comes as a prompt too, but begins no turn of the user's."""
    typed = "".join(text for role, text in harness_text.parts(prompt.strip()) if role == "user").strip()
    if prompt.strip() and not typed:
        return ""
    return session.prompt(typed, scopes, afresh=hook_transcripts.has_lost_its_cards(transcript))


def _at_start(source: Any, transcript: Path, scopes: tuple[str, ...], session: AgentSession) -> str:
    if source == "compact":
        return session.reminder(hook_transcripts.last_prompt(transcript), scopes)
    session.reminder("start", scopes)  # loads the embedder while the user types the first prompt
    return ""


def _finished_calls(event: dict[str, Any]) -> list[Step]:
    """A call whose input is refused, such as an edit of text that is not there, fires no failure event of its own."""
    if event["hook_event_name"] == "PostToolUseFailure":
        failures = [(event, event.get("error") or "")]
    else:
        answered = ((call, as_text(call.get("tool_response"))) for call in dicts_in(event.get("tool_calls")))
        failures = [(call, said) for call, said in answered if said.startswith(REFUSED_INPUT)]
    return [make_step(call.get("tool_name") or "", call.get("tool_input"), error=said) for call, said in failures]
