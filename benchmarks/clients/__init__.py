"""The Python programs that are measured, each in its own process and environment."""
