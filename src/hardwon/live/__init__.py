"""Serving an agent while it runs."""
