"""The agent that a wake calls: providers, the tool loop, tools and skills."""
