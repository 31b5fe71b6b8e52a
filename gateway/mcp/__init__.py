"""`wakegate mcp`: the door through which a chat agent manages jobs."""
