"""Where findings come from: scripts and URLs."""
