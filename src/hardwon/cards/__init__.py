"""Cards: lessons, their evidence, and the rules that turn one into the other."""
