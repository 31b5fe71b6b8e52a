"""Reading urlwatch's jobs and config."""
