"""Tables of fleet."""
