"""`python -m tailrace` is the `tailrace` command."""

from tailrace.cli import main

main(prog_name="tailrace")
