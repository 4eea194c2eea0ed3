"""Tables of model_calls."""
