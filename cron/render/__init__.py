"""Text for people and models: prompts, messages, alerts and markdown. Pure."""
