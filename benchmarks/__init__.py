"""Measures tailrace beside its peers. `scripts/bench` runs it."""
