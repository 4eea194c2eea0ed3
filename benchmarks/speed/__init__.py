"""hardwon's speed beside mem0's, in one run. See docs/performance.md."""
