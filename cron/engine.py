"""What all of a process's runs share."""

import anyio

from cron.ports import Clock
from cron.setup import Setup
from cron.store import Store
from cron.support.places import Places


class Reservations:
    """The runs whose reservations may yet shrink, which is worth waiting for at a dollar cap."""

    def __init__(self) -> None:
        self.open: set[str] = set()
        self.changed = anyio.Event()

    def close(self, run_id: str) -> None:
        if run_id in self.open:
            self.open.remove(run_id)
            self.changed.set()
            self.changed = anyio.Event()


class Engine:
    def __init__(self, store: Store, clock: Clock, setup: Setup) -> None:
        self.store, self.clock = store, clock
        self.places, self.reservations = Places(), Reservations()
        # Set while the gateway's port is not open, so that no heartbeat's ping can arrive.
        self.is_deaf = False
        self.use(setup)

    def use(self, setup: Setup) -> None:
        """Runs that have begun keep the setup they began with, but for its budget."""
        self.setup = setup
        self.places.resize(setup.settings.max_scripts, setup.settings.max_wakes)
        self.places.hosts.resize(setup.settings.max_per_host)
