"""One file for each service that can be heard without a public address."""
