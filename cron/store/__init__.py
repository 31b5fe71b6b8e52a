"""All SQL. Callers pass a function to `Store.read` or `Store.write`, and get a `Tx` of tables."""

from cron.store.changes import Changes, Event
from cron.store.store import Store, open_store
from cron.store.tx import Tx

__all__ = ["Changes", "Event", "Store", "Tx", "open_store"]
