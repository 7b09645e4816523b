"""One module per workload: its inputs, contenders and targets."""
