"""A website's ways: what gets in the way, which addresses skip steps, which labels lead where, and the dead ends."""
