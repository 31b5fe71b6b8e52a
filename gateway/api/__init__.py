"""The HTTP door: the same routes on the Unix socket and, behind a token, on TCP."""
