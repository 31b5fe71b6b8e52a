"""Setting a watch up: `survey` finds what a source offers, and `wish` puts that to a model."""
