"""The command that serves a pool."""

import os
import re
from argparse import Namespace

from gateway.cli import screen
from gateway.cli.command import Result, UsageError, arg, command, switch
from gateway.service.client import Client

_ACTIONS = ("run", "install", "uninstall")


@command(
    "worker",
    "worker lab\nworker install lab",
    arg("action", nargs="?", metavar="install|uninstall", help="as a service, like the gateway's"),
    arg("pool", metavar="POOL", help="the name that jobs give to --run-on"),
    arg("--name", help="how runs and `cron status` name it; default: the host's name"),
    switch("--system", "a system unit, which needs root, in place of your own"),
    switch("--verbose", "log each task, as on a terminal"),
    manages_jobs=True,
)
def worker(client: Client, args: Namespace) -> Result:
    """Read sources and run scripts for another machine's gateway. Ctrl-C stops it."""
    from cron.definition.consistency import pool_problem

    action, pool = args.action or "run", args.pool.strip().lower()
    if action not in _ACTIONS or (pool in _ACTIONS and not args.action):
        raise UsageError("Give one pool, as in `wakegate worker lab` or `worker install lab`.")
    if problem := pool_problem(pool):
        raise UsageError(problem)
    if args.name is not None and not re.fullmatch(r"\w[\w.-]{0,63}", args.name):
        raise UsageError("--name takes up to 64 letters, digits, dots, - and _.")
    if action != "run":
        from gateway.system import install

        words = (pool, *(("--name", args.name) if args.name else ()))
        change = install.install if action == "install" else install.uninstall
        lines = change(client.home.root, system=args.system, worker=words)
        return Result({"lines": lines}, lambda data: screen.say("\n".join(lines)))
    if args.system:
        raise UsageError("--system goes with `wakegate worker install`.")
    from gateway.worker import run

    run(client.home, pool, args.name or os.uname().nodename, verbose=args.verbose)
    return Result({"ok": True}, lambda data: None)
