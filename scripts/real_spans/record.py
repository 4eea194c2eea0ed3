"""Records the spans that real instrumentations write, as fixtures. `make real-spans` runs it.

Usage: record.py FOLDER NAME, where a name is a recording's, or the start of several.
"""

import gzip
import json
import os
import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import programs
import scripted_model
from google.protobuf.json_format import MessageToDict
from opentelemetry import trace
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

_INFERENCE, _LLMETRY = "openinference.instrumentation", "opentelemetry.instrumentation"
INSTRUMENTORS = {
    "openinference-openai": (f"{_INFERENCE}.openai", "OpenAIInstrumentor"),
    "openinference-langchain": (f"{_INFERENCE}.langchain", "LangChainInstrumentor"),
    "openinference-agents": (f"{_INFERENCE}.openai_agents", "OpenAIAgentsInstrumentor"),
    "openinference-adk": (f"{_INFERENCE}.google_adk", "GoogleADKInstrumentor"),
    "openllmetry-openai": (f"{_LLMETRY}.openai", "OpenAIInstrumentor"),
    "openllmetry-langchain": (f"{_LLMETRY}.langchain", "LangchainInstrumentor"),
    "openllmetry-agents": (f"{_LLMETRY}.openai_agents", "OpenAIAgentsInstrumentor"),
}
SETTINGS = {
    "vertex-attributes": {"ADK_TELEMETRY_SCHEMA_VERSION_OPT_IN": "1"},
    "content": {
        "OTEL_SEMCONV_STABILITY_OPT_IN": "gen_ai_latest_experimental",
        "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "SPAN_ONLY",
    },
    "cut": {"OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT": "200"},
}
# A recording's name is its program, and then its instrumentors and settings.
RECORDINGS = [
    "openai_client+openinference-openai",
    "openai_client+openllmetry-openai",
    "openai_client+openinference-openai+openllmetry-openai",
    "langchain+openinference-langchain",
    "langchain+openllmetry-langchain",
    "langchain+openinference-langchain+openinference-openai",
    "langchain+openinference-langchain+openllmetry-langchain",
    "langchain+openllmetry-langchain+cut",
    "langgraph_interrupt+openinference-langchain",
    "langgraph_interrupt+openllmetry-langchain",
    "openai_agents+openinference-agents",
    "openai_agents+openllmetry-agents",
    "openai_agents+openinference-agents+openinference-openai",
    "google_adk",
    "google_adk+content",
    "google_adk+vertex-attributes",
    "google_adk+openinference-adk",
]
_NOTHING_LEAVES = {"GOOGLE_API_KEY": "none", "LANGSMITH_TRACING": "false", "TRACELOOP_TELEMETRY": "false"}
_FOLDERS = re.compile("|".join(map(re.escape, (sys.prefix, sys.base_prefix, str(Path(__file__).resolve().parent)))))


def record(name: str, folder: Path) -> None:
    program, *options = name.split("+")
    for option in options:
        os.environ.update(SETTINGS.get(option, {}))
    exporter, provider = InMemorySpanExporter(), TracerProvider(resource=Resource({}))
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    trace.set_tracer_provider(provider)
    if program == "openai_agents":
        import_module("agents").set_trace_processors([])  # its own sends traces to OpenAI
    for module, instrumentor in (INSTRUMENTORS[option] for option in options if option not in SETTINGS):
        getattr(import_module(module), instrumentor)().instrument(tracer_provider=provider)
    getattr(programs, program)(scripted_model.serve())
    lines = (json.dumps(MessageToDict(encode_spans([span]))) + "\n" for span in exporter.get_finished_spans())
    (folder / f"{name}.jsonl.gz").write_bytes(gzip.compress(_FOLDERS.sub("/app", "".join(lines)).encode(), mtime=0))


def main(folder: str, name: str) -> None:
    if name in RECORDINGS:
        os.environ.update(_NOTHING_LEAVES)
        record(name, Path(folder))
        return
    # An instrumentor patches its library for the life of the process.
    for recording in (recording for recording in RECORDINGS if recording.startswith(name)):
        print(recording, flush=True)
        subprocess.run([sys.executable, __file__, folder, recording], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
