"""--monitor-path: a file's content, a folder's files, or the new lines of a log."""

import os
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Annotated, Any

from cron.definition.declare import Declared, Problem, Text, fault, option
from cron.formats import Format
from cron.formats.kinds import format_of
from cron.sources import Source

if TYPE_CHECKING:
    from cron.ports import SourceRequest
    from cron.records.look import Page
    from cron.setup import Setup


class Path(Source):
    class Options(Declared, frozen=True, kw_only=True):
        monitor_path: Annotated[
            Text | None,
            option(
                "monitor",
                "wake when this file, folder/ or glob changes",
                "PATH",
                path=True,
                chat="files",
            ),
        ] = None
        monitor_tail: Annotated[
            bool, option("monitor", "wake for a log's new lines", chat="files")
        ] = False

        @property
        def lists_files(self) -> bool:
            """Whether it watches the files of a folder or a glob."""
            path = "" if self.monitor_tail else self.monitor_path or ""
            return path.endswith("/") or "*" in path or "?" in path

    options: Options
    OPTION = "monitor_path"

    @property
    def name(self) -> str:
        return os.path.basename((self.options.monitor_path or "").rstrip("/"))

    @property
    def has_items(self) -> bool:
        return self.options.lists_files

    @property
    def is_log(self) -> bool:
        return self.options.monitor_tail

    @property
    def identity(self) -> tuple[object, ...]:
        return (*super().identity, self.has_items and bool(format_of(self.spec).given))

    def tidied(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """A last slash says that it is a folder."""
        if not (path := self.options.monitor_path):
            return {}
        tidy = os.path.normpath(os.path.expanduser(path))
        return {"monitor_path": tidy.rstrip("/") + "/" if path.endswith("/") else tidy}

    def problems(self, format: Format) -> Iterator[Problem]:
        if self.is_log and not self.options.monitor_path:
            yield fault(
                "monitor_tail", "{--monitor-tail} needs {--monitor-path}, which names the log."
            )
        if not os.path.isabs(self.options.monitor_path or "/"):
            yield fault("monitor_path", "{--monitor-path} must be an absolute path.")
        if self.options.monitor_path:
            yield from super().problems(format)

    def check(self, setup: "Setup") -> list[str]:
        from cron.sources.files.pattern import Pattern

        pattern = Pattern.of(path := self.options.monitor_path or "")
        needed = path if pattern.is_one_file else pattern.root
        if os.access(needed, os.R_OK):
            return []
        problem = "cannot be read" if os.path.exists(needed) else "does not exist"
        return [f"{needed} {problem}, so the job fails for now. To wait for a file, watch a glob."]

    async def read(self, request: "SourceRequest") -> "Page | None":
        from cron.sources.files.read import read

        return await read(request)
