"""Lessons from runs that fail without an error, found by setting them against the runs that succeed."""
