"""One file for each kind of source that a monitor can read. `kinds.SOURCES` lists them."""
