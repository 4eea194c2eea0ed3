"""What is not understood is refused with a way forward, and a user can add a reader for it."""

import pytest

from hardwon import InvalidInput, Step, Trace, Unread, read_traces
from hardwon.ingest import registry
from tests.ingest import export_samples, samples
from tests.ingest.samples import otlp, span

ASKED = {"role": "user", "content": "Find it"}
REACT = [ASKED, {"role": "assistant", "content": "Action: find"}, {"role": "user", "content": "Observation: gone"}]
MODEL = {"gen_ai.operation.name": "chat"}


@pytest.mark.parametrize(
    "source",
    [
        [ASKED, {"role": "assistant", "content": [{"type": "toolCall", "name": "find"}]}],
        [ASKED, {"role": "assistant", "content": "", "toolCalls": [{"name": "find"}]}],
        [ASKED, {"role": "assistant", "toolExecutionRequests": [{"name": "find"}]}],
        [ASKED, {"role": "assistant", "parts": [{"type": "function_call", "name": "find"}]}],
        [ASKED, {"role": "assistant", "message": {"content": [{"type": "tool_use", "name": "find"}]}}],
        [ASKED, {"role": "assistant", "content": "I will look.", "action": "find x"}],
        [ASKED, {"role": "assistant", "content": '<tool_call>{"name": "find"}</tool_call>'}, ASKED],
        [*samples.chat(), {"role": "assistant", "content": [{"type": "toolCall", "name": "find"}]}],
        {"messages": [ASKED], "intermediate_steps": [["find", "gone"]]},
        [{"role": "user", "text": "Find it"}, {"role": "assistant", "text": "Found", "did": ["find"]}],
        [ASKED, {"role": "model", "parts": [{"toolCall": {"name": "find"}}]}],
        {"info": {}, "messages": [{"info": {}, "parts": [{"type": "tool-invocation"}]}]},
        {"trajectory_format": "mini-swe-agent-1", "messages": REACT},
        {"messages": REACT},
        REACT,
    ],
)
def test_calls_that_no_reader_understands_are_refused_and_not_taken_for_talk(source):
    skips = []
    assert list(read_traces(source, on_skip=skips.append)) == []
    assert "unknown format" in skips[0].reason and "add a reader" in skips[0].reason


def test_talk_is_still_a_run():
    offered = {
        "tools": [{"type": "function", "function": {"name": "find"}}],
        "function_call": "auto",
        "action": "greet",
    }
    reply = {"role": "assistant", "content": "Hello", "tool_calls": [], "function_call": None}
    (talk,) = read_traces({"messages": [ASKED, reply], **offered})
    (chosen,) = read_traces(REACT, format="plain")
    assert (len(talk.messages), len(chosen.messages)) == (2, 3)


@pytest.mark.parametrize(
    ("source", "way_forward"),
    [
        (otlp([span(2, 0, 1, MODEL)]), "capture of content"),
        (otlp([span(2, 0, 1, MODEL | {"gen_ai.response.finish_reasons": "tool_calls"})]), "capture of content"),
        (otlp([span(2, 0, 1, MODEL | {"output.value": '{"toolCalls": [{"name": "find"}]}'})]), "cannot be read"),
        (export_samples.langfuse() | {"observations": ["o1"], "htmlPath": "/"}, "export all of their spans"),
        (export_samples.langsmith()[0], "export all of their spans"),
        ({"run_id": "r1", "key": "correctness", "score": 1}, "add the traces"),
        ({"type": "started", "sessionId": "s", "data": {"toolName": "find"}}, "add a reader"),
        ({"context.trace_id": {"0": "ab"}}, 'orient="records"'),
    ],
)
def test_an_export_that_hides_its_calls_says_how_to_get_them(source, way_forward):
    with pytest.raises(InvalidInput, match=way_forward):
        list(read_traces(source))


PLUGIN = """
from hardwon import Step, Trace, Unread

def recognises(record):
    return "acme" in record

def read(record):
    yield Trace(record["acme"], steps=tuple(Step(*call) for call in record["calls"]))
    if "audio" in record:
        yield Unread("audio is not read")

class Log:
    def recognises(self, record):
        return "job" in record

    class Reader(list):
        add = list.append

        def claims(self, record):
            return "tool" in record

        def runs(self):
            return [Trace(self[0]["job"], steps=tuple(Step(line["tool"]) for line in self[1:]))]

log = Log()
"""


@pytest.fixture
def install(tmp_path, monkeypatch):
    def install(*entry_points):
        (tmp_path / "acme_formats.py").write_text(PLUGIN)
        (about := tmp_path / "acme-1.dist-info").mkdir()
        (about / "METADATA").write_text("Name: acme\nVersion: 1\n")
        (about / "entry_points.txt").write_text("\n".join(["[hardwon.formats]", *entry_points]))
        monkeypatch.syspath_prepend(tmp_path)
        registry.formats.cache_clear()

    yield install
    registry.formats.cache_clear()


def test_an_installed_package_adds_formats(install):
    install("acme = acme_formats", "acme-log = acme_formats:log")
    record, skips = {"acme": "a", "calls": [["refund", {}, "Error: 409"]], "audio": "", "reward": 0}, []
    (trace,) = read_traces(record, format="acme", outcome_field="reward", on_skip=skips.append)
    assert (trace.id, trace.outcome, trace.steps[0].failed) == ("a", "failure", True)
    assert [Unread(skip.reason) for skip in skips] == [Unread("audio is not read")]
    assert list(read_traces([{"job": "j"}, {"tool": "find"}])) == [Trace("j", steps=(Step("find"),))]


@pytest.mark.parametrize(("target", "cause"), [("acme_gone", "cannot be loaded"), ("json", "needs `recognises`")])
def test_a_broken_plugin_is_named(install, target, cause):
    install(f"acme = {target}")
    with pytest.raises(InvalidInput, match=f"'acme'.*{cause}"):
        list(read_traces([ASKED]))
