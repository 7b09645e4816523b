"""What all workloads share: installing, running, checking and reporting."""
