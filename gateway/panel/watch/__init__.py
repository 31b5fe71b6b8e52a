"""Setting up a watch by looking at its source."""
