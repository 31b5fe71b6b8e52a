"""One module per API, and the metered request that the HTTP ones share."""
