"""Why the model did or did not wake. `moment` finds what applied, and `verdicts` words a run."""
