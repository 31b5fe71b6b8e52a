"""What changed in a source, what of that is news, and what cannot be told. Pure.

Start with `step`. `scan` reads a look, `pairing` recognises its items, and `tracking` says what
happened to each under the job's `rules`. `offline` runs the same step with no store.
"""
