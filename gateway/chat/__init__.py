"""The chat door: taps, replies and commands from a channel, turned into service operations."""
