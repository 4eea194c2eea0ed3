"""Reads runs from files, streams and Python values, in the formats that agents and tracing tools write."""
