"""What changed in a source, what of that is news, and what cannot be told. Pure.

Start with `step`, which hands a `Turn` to a text's, a log's or a list's comparer. For a list,
`scan` reads a look, `pairing` recognises its items, and `tracking` says what happened to each
under the job's `rules`. `offline` runs the same step with no store.
"""
