"""Runs of an agent: how they are read, cleaned and understood."""
