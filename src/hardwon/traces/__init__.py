"""A run, whatever format it came in, and where it is stored."""
