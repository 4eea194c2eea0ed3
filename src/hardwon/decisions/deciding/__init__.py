"""Reaching a decision: candidates, verifiers and their quorum."""
