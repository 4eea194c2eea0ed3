"""The kind and the author that a card is labelled with. A recall needs them, and none of `model`."""

from typing import Literal

Kind = Literal["recovery", "pitfall", "lookup", "procedure", "insight", "note", "instruction", "site", "contrast"]
Author = Literal["learner", "model", "person"]
