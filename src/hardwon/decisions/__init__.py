"""Decision memory."""
