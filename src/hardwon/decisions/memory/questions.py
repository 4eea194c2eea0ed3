"""What a caller asks, checked, and the contract that it comes under."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

from hardwon.db.session import Session
from hardwon.decisions import checks
from hardwon.decisions.deciding import policies, verifiers
from hardwon.decisions.hashing import as_json, hash_of
from hardwon.decisions.options import Contract, Options, Seat, parse_options
from hardwon.decisions.output_models import OutputModel, model_in
from hardwon.decisions.repository import advisories
from hardwon.decisions.rows import TaskRow, pool_of, question_key


@dataclass(frozen=True)
class Question:
    task_type: str
    inputs: Any
    subject: str
    input_digest: str
    options: Options
    panel: dict[str, Seat]
    output_model: OutputModel

    @property
    def pool(self) -> str:
        return pool_of(self.subject, self.options)

    @property
    def key(self) -> str:
        return question_key(self.task_type, self.pool, self.input_digest)

    def is_that_of(self, task: TaskRow) -> bool:
        return (task.task_type, task.subject, task.input_digest) == (self.task_type, self.subject, self.input_digest)


def pose(
    task_type: str, inputs: Any, subject: str | None, panel: verifiers.Panel, keywords: Mapping[str, Any]
) -> Question:
    options = parse_options(keywords)
    policies.validate(options)
    plain = as_json(inputs, "The inputs")
    name, whose = checks.name(task_type, "A task type"), checks.subject(subject)
    return Question(name, plain, whose, hash_of(plain), options, verifiers.seats(panel), model_in(keywords))


def contract_for(session: Session, question: Question) -> Contract:
    tunings = advisories.tunings(session, question.options.policy, question.task_type)
    return Contract.of(reduce(Options.tuned, (changes for _, changes in tunings), question.options), question.panel)
