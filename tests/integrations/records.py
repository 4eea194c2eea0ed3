def runs(store):
    """The store's runs in full, the oldest first."""
    store.flush()
    return [store.traces.get(record.id) for record in reversed(store.traces.list())]


def steps(record):
    return [(step.tool, step.failed) for step in record.trace.steps]
