"""Lets `python -m jaxtts` stand in for the `jaxtts` command."""

from jaxtts.cli.main import main

main()
