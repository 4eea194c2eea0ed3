"""What a recall returns."""

from dataclasses import dataclass, field

from hardwon.cards.model import Card, CardRow


@dataclass(frozen=True)
class Hit:
    """A card in a recall, with the reason why it was chosen."""

    card: Card
    score: float
    """Comparable within one recall: the higher, the sooner the card gets its place."""
    similarity: float | None
    """The cosine between the card and the question, where it was needed."""
    why: str


@dataclass(frozen=True)
class Recall:
    """The answer to a recall: `prompt` is the text for the agent, and `worked` and `failed` are its cards.

    Pass `id` to `store.feedback` when you know how the run ended.
    """

    id: str
    prompt: str
    worked: list[Hit] = field(default_factory=list)
    failed: list[Hit] = field(default_factory=list)
    withheld: bool = False
    """True in shadow mode and in the holdout group, where cards are chosen and recorded but not shown."""


@dataclass(frozen=True)
class Feedback:
    """What a call of `store.feedback` changed."""

    counted: bool
    """False when the recall already had its outcome."""
    cards: list[Card] = field(default_factory=list)
    """The cards whose score moved, as they now stand."""


@dataclass(slots=True)  # a frozen one takes four times as long to make, and a recall makes a hundred
class Contender:
    row: CardRow
    score: float
    similarity: float | None
    why: str
