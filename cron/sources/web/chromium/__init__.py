"""The helper process that drives Chromium. The gateway imports only `wire` from here."""
