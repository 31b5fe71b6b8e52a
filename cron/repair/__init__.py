"""Mending a monitor after a redesign, by finding its known values in the new body. Pure.

`search` derives candidates and puts each to the test in `proof`. `replay` then reads the looks that
were kept while the monitor was broken.
"""
