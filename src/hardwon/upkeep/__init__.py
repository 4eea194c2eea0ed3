"""Keeping a store in order: the sweep, the status, and the thread that runs without being asked."""
