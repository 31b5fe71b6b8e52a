"""The commands, in the order that --help lists them."""

# isort: skip_file
from gateway.cli.commands import setup, watch, daemon, jobs, runs, health, lab, held  # noqa: F401
from gateway.cli.commands import items, memory, approvals  # noqa: F401
from gateway.cli.commands import mail, jobfile, panel, importing, backup, doors  # noqa: F401
