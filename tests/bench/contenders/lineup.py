"""Each contender in a folder of its own, with the plan's concurrency."""

import tempfile
from pathlib import Path

from tests.bench import environments
from tests.bench.contenders import hermes, spawning
from tests.bench.contenders.apscheduler import APScheduler
from tests.bench.contenders.wakegate import Wakegate


class Lineup:
    def __init__(self, folder, concurrency):
        self.folder, self._concurrency = folder, concurrency

    def wakegate(self, stored):
        program = environments.wakegate() / "wakegate"
        return Wakegate(self.new_folder(), stored, self._concurrency, program)

    def release(self):
        """It makes its own database, as it cannot open today's."""
        return Wakegate(
            self.new_folder(), None, self._concurrency, environments.release() / "wakegate"
        )

    def apscheduler(self, stored):
        return APScheduler(self.new_folder(), stored, self._concurrency)

    def hermes(self, stored):
        """None where it cannot be kept off the network."""
        if hermes.can_run():
            return hermes.Hermes(self.new_folder(), stored, self._concurrency)
        return None

    def bare_burst(self, method, count):
        return spawning.burst(self.new_folder(), method, count, self._concurrency)

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.folder))
