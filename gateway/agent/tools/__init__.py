"""What a model may do during a wake. A job has only the tools that it names."""
