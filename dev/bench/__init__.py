"""`make bench`: measures the product and its baselines in turns. docs/performance.md has the results."""
