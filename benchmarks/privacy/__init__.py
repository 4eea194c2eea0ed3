"""How many private values, secrets and orders get through a store, and how much that is harmless is lost."""
