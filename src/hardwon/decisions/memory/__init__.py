"""Finding earlier decisions, and ending their life."""
