"""The one service layer. The CLI, the HTTP API, the panel and MCP are thin doors onto it."""
