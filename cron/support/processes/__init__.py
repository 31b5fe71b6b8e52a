"""Child processes: scripts, the pool of workers, and the reaper that ends them all."""
