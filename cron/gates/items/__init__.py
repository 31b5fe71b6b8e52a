"""Comparing a source item by item. Pure.

A tick goes through `scan` (which items differ from the stored rows?), `changes` (what happened to
them, and is it news?) and `verdict` (the finding, and whether to wake). `table` does all three in
memory.
"""
