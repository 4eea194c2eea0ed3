"""What may be stored and said: secrets, private values, and orders that a tool's output tries to give."""
