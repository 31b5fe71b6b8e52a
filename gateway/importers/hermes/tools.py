"""From Hermes's toolsets to tools."""

from gateway.importers.hermes.record import Record, names
from gateway.importers.hermes.source import Hermes
from gateway.importers.notes import ImportNotes

_EVERYTHING = ("web", "files", "shell")
_TOOLS = {
    "web": ("web",),
    "search": ("web",),
    "safe": ("web",),
    "file": ("files",),
    "terminal": ("shell",),
    "code_execution": ("shell",),
    "debugging": _EVERYTHING,
    "coding": _EVERYTHING,
}
# They serve a chat, or the agent's own housekeeping. A job does its work without them.
_INESSENTIAL = "todo clarify skills delegation cronjob messaging memory session_search"
_LIMITS = {
    "web": "Its web tool fetches pages, and cannot search.",
    "files": "Its files tool reads inside the workdir, and cannot write.",
}
_GRANT = "`wakegate cron edit JOB --tools` can grant it"


def tools_for(hermes: Hermes, job: Record, allow_shell: bool, notes: ImportNotes) -> list[str]:
    """A toolset that the job names is taken as needed. One that it had by default is not."""
    named = names(job.enabled_toolsets)
    toolsets = named or hermes.texts("platform_toolsets", "cron") or ["hermes-cron"]
    disabled = hermes.texts("agent", "disabled_toolsets")
    wanted: dict[str, bool] = {}
    for toolset in (each for each in toolsets if each not in (*disabled, "no_mcp")):
        for tool in _tools(hermes, toolset, bool(named), notes):
            is_needed = bool(named) and not toolset.startswith("hermes-")
            wanted[tool] = wanted.get(tool, False) or is_needed
    for toolset, tool in (("web", "web"), ("file", "files"), ("terminal", "shell")):
        if toolset in disabled:
            wanted.pop(tool, None)
    if "shell" in wanted and not allow_shell:
        if wanted.pop("shell"):
            notes.blocks(f"It needs the shell, and --allow-shell was not given. {_GRANT}.")
        else:
            notes.differs(f"It had Hermes's terminal by default, and has no shell; {_GRANT}.")
    if "files" in wanted and not job.workdir and ("shell" in wanted or not wanted["files"]):
        del wanted["files"]
        notes.differs("It has no files tool, which needs a --workdir.")
    for tool in filter(_LIMITS.__contains__, wanted):
        notes.differs(_LIMITS[tool])
    return list(wanted)


def _tools(hermes: Hermes, toolset: str, is_named: bool, notes: ImportNotes) -> tuple[str, ...]:
    if toolset.startswith("hermes-"):
        return _EVERYTHING
    if toolset in _TOOLS:
        return _TOOLS[toolset]
    if is_named and (server := toolset.removeprefix("mcp-")) in hermes.table("mcp_servers"):
        return (f"mcp:{server}",)
    if is_named and toolset not in _INESSENTIAL.split():
        notes.blocks(
            f"Its toolset '{toolset}' has no counterpart. An MCP server may stand in "
            "(`wakegate cron edit JOB --tools mcp:NAME`), or it may do without."
        )
    else:
        notes.differs(f"The toolset '{toolset}' has no counterpart, and was left out.")
    return ()
