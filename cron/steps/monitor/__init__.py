"""A monitor's step. Start with `watch`, which calls the rest."""
