"""Setting a watch up from a source and a wish: for a new job, and for one that exists."""

from gateway.service.lab.watch import new, tune  # noqa: F401  (importing registers them)
