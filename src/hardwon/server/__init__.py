"""The HTTP face of a store, and the workers behind it. Needs the `server` extra."""
