"""The commands, in the order that --help lists them."""

# isort: skip_file
from gateway.cli.commands import setup, daemon, jobs, runs, health, memory, mail  # noqa: F401
