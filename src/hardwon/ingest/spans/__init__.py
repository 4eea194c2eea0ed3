"""Makes runs of spans, whichever instrumentation wrote them and whichever tool exported them."""
