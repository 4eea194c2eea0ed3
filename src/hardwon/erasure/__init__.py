"""Erasing and retracting: taking facts back, here and in every store that syncs with this one."""
