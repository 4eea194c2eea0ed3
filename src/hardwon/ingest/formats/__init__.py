"""One small reader for each format that agents' runs are recorded in."""
