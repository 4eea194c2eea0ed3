"""Choosing cards for a prompt, and scoring them by what happened next."""
