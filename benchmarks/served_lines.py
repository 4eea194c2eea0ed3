"""Samples the lines that hardwon would have served on recorded runs, for a reader to judge against those runs.

python benchmarks/served_lines.py claude.traces.jsonl.gz swe.traces.jsonl.gz > lines.jsonl
"""

import argparse
import json
import random
import tempfile
from pathlib import Path

import hardwon


def served(source):
    """Every line of every opening prompt and hint, before its run is learned."""
    with tempfile.TemporaryDirectory() as folder, hardwon.Store(Path(folder, "store.db"), background=False) as store:
        for number, trace in enumerate(hardwon.read_traces(source)):
            asked = {"scopes": trace.scopes, "record": False}
            recalls = {None: store.recall(trace.task, **asked)}
            for index, step in enumerate(trace.steps):
                if step.failed:
                    recalls[index] = store.recall_error(step.tool, step.result, arguments=step.arguments, **asked)
            for step, recall in recalls.items():
                place = {"file": source.name, "line_number": number + 1, "run": trace.id, "hint_after_step": step}
                lines = (line for line in recall.prompt.splitlines() if line.startswith("- "))
                yield from (place | {"line": line, "whole_prompt": recall.prompt} for line in lines)
            store.learn(trace)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", nargs="+", type=Path)
    parser.add_argument("--each", type=int, default=50, help="lines from each source")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    for source in arguments.sources:
        lines = list(served(source))
        for line in random.Random(arguments.seed).sample(lines, min(arguments.each, len(lines))):
            print(json.dumps(line, ensure_ascii=False))


if __name__ == "__main__":
    main()
