"""How much a recall holds unless the caller says otherwise."""

MOST_CARDS = 20
TASK_TOKENS = 600
ERROR_TOKENS = 150
