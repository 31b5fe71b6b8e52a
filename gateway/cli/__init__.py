"""The command line. It must start in tens of milliseconds, so heavy imports wait for their use."""
