"""The HTTP door: the same routes on the Unix socket and, behind a token, on TCP."""

import sys

# uvicorn would load watchfiles for a reloader that is never used, and an idle gateway would pay.
sys.modules.setdefault("uvicorn.supervisors.watchfilesreload", None)  # type: ignore[arg-type]
