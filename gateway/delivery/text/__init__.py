"""A message's text: parsed, written in a service's markup, and split to fit. Pure."""
