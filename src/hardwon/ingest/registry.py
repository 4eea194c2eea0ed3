"""The formats that are read: ours, and those that installed packages add."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points

from hardwon.errors import InvalidInput
from hardwon.ingest.protocol import LogFormat, RecordFormat, TraceFormat

ENTRY_POINT_GROUP = "hardwon.formats"

# Each module in `formats`, with the names that select it. A record goes to the first format that recognises it, so the
# less particular ones come last.
_BUILT_IN = {
    "atif": "atif",
    "browser_use": "browser-use",
    "otlp": "otlp otel-genai openinference tempo",
    "jaeger": "jaeger",
    "mlflow": "mlflow",
    "langfuse": "langfuse",
    "langsmith": "langsmith",
    "flat_spans": "spans phoenix",
    "adk": "google-adk",
    "gemini_cli": "gemini-cli",
    "mini_swe_agent": "mini-swe-agent",
    "opencode": "opencode",
    "plain": "plain openai-chat openai-responses anthropic langchain gemini bedrock vercel-ai pydantic-ai",
    "codex": "codex",
    "claude_code": "claude-code",
}


@cache
def formats() -> dict[str, TraceFormat]:
    """By name, in the order in which they are tried. An installed format comes first, and may replace one of ours."""
    points = {point.name: point for point in entry_points(group=ENTRY_POINT_GROUP)}
    for module, names in _BUILT_IN.items():
        for name in names.split():
            points.setdefault(name, EntryPoint(name, f"hardwon.ingest.formats.{module}", ENTRY_POINT_GROUP))
    return {name: _loaded(point) for name, point in points.items()}


def _loaded(point: EntryPoint) -> TraceFormat:
    plugin = f"The format {point.name!r} ({point.value})"
    try:
        format = point.load()
    except Exception as error:
        raise InvalidInput(f"{plugin} cannot be loaded: {error!r}. Mend or uninstall its package.") from error
    if not isinstance(format, RecordFormat | LogFormat):
        raise InvalidInput(f"{plugin} needs `recognises`, and `read` or `Reader`. Mend or uninstall its package.")
    return format
