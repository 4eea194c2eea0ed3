"""Stores among stores: sync with a central server, taking knowledge back everywhere, and copying a store whole."""
