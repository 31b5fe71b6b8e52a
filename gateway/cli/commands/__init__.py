"""The commands, in the order that --help lists them."""

# isort: skip_file
from gateway.cli.commands import setup, daemon, jobs, runs, health, lab, held, items, memory  # noqa: F401
from gateway.cli.commands import approvals, mail, jobfile, panel, importing, backup, doors  # noqa: F401
