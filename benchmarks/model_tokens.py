"""How many prompt tokens does the model-backed learner spend on a run?

python benchmarks/model_tokens.py RUNS [--tokenizer tokenizer.json] [--limit N] [--show N]

No model is called. A stand-in answers every request with three cards of the greatest length, so that the list of
cards in later prompts is as long as a real model could make it.
"""

import argparse
import json
import random
import sys
import tempfile
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from statistics import fmean

from pydantic_ai.messages import ModelMessage, ModelResponse, TextPart
from pydantic_ai.models.function import AgentInfo, FunctionModel

import hardwon
from hardwon.learning.llm.prompt import MAX_CHANGES, MAX_TEXT_LENGTH
from hardwon.learning.llm.reply import Reply
from hardwon.recall.prompt import four_characters_each
from hardwon.search.embedder import load_tokenizer

BUDGET = 2_500
WORDS = "check the order before a change and confirm payment method with user when update failed first then worked"


class StandIn:
    def __init__(self) -> None:
        self.prompts: list[str] = []
        self._draw = random.Random(0)

    def answer(self, messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
        self.prompts.append(f"{info.instructions}\n{messages[-1].parts[-1].content}")
        texts = (" ".join(self._draw.choices(WORDS.split(), k=80))[:MAX_TEXT_LENGTH] for _ in range(MAX_CHANGES))
        cards = [{"action": "CREATE", "outcome": "success", "text": text, "steps": [0]} for text in texts]
        review = {"reason": "None.", "correctness": "unknown", "complete": True, "quality": 3}
        return ModelResponse([TextPart(json.dumps({"review": review, "cards": cards}))])


def counter(path: Path | None) -> Callable[[str], int]:
    if path is None:
        return four_characters_each
    tokenizer = load_tokenizer(path, max_tokens=10**9)
    return lambda text: len(tokenizer.encode(text).ids)


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", type=Path)
    parser.add_argument("--tokenizer", type=Path, help="a tokenizer.json; without it, a token is four characters")
    parser.add_argument("--limit", type=int)
    parser.add_argument("--show", type=int, metavar="N", help="print the Nth prompt")
    options = parser.parse_args(arguments)
    count, model = counter(options.tokenizer), StandIn()
    runs = list(islice(hardwon.read_traces(options.runs), options.limit))
    with (
        tempfile.TemporaryDirectory() as folder,
        hardwon.Store(Path(folder, "s.db"), learner_model=FunctionModel(model.answer), background=False) as store,
    ):
        for run in runs:
            store.learn(run)
        status = store.status().model
    if status is None or status.failed or status.waiting or not model.prompts:
        sys.exit(f"The runs were not all reviewed, or none was: {status}")
    if options.show:
        print(model.prompts[options.show - 1], end="\n\n")
    schema = count(json.dumps(Reply.model_json_schema(), separators=(",", ":")))
    sizes = [count(prompt) + schema for prompt in model.prompts]
    print(f"{len(runs)} runs: {len(sizes)} calls, and {status.skipped} routine runs with none")
    print(f"prompt tokens a run that called: mean {fmean(sizes):.0f}, most {max(sizes)} (budget: mean {BUDGET})")
    print(f"prompt tokens a run, routine ones included: mean {sum(sizes) / len(runs):.0f}")
    print(f"each call's figure includes {schema} for the reply's schema, which some providers charge for")
    return int(fmean(sizes) >= BUDGET)


if __name__ == "__main__":
    sys.exit(main())
