"""What starts a run besides its schedule, and the queue in which such runs wait."""
