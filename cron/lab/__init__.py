"""Experiments on a job's recorded history. They call no model and change nothing."""
