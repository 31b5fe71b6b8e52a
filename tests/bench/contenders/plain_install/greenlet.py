"""Playwright brings greenlet, which structlog then loads. A plain install has neither."""

raise ImportError
