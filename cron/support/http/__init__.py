"""Outgoing HTTP: clients, proxies, certificates, compressed bodies and politeness to hosts."""
