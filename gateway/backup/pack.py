"""Putting a home's files into an archive, and noting what is passed over."""

import io
import os
import tarfile
import time
from datetime import tzinfo
from pathlib import Path

from cron.records.job import Job
from cron.render.markdown import render
from cron.store import Tx
from cron.support.secrets import Secrets
from cron.support.units import MIB
from gateway.backup.archive import OUTPUT

_PAGE = 1000
_CACHES = ("__pycache__",)


class Packer:
    def __init__(
        self, archive: tarfile.TarFile, root: Path, secrets: Secrets, include_secrets: bool
    ) -> None:
        self._archive, self._root = archive, root
        self._secrets, self._include_secrets = secrets, include_secrets
        self.withheld: list[str] = []
        self.passed_over: list[str] = []
        self.with_secrets: list[str] = []

    def add_bytes(self, name: str, data: bytes, mode: int = 0o600, at: float = 0) -> None:
        self._add(_member(name, len(data), mode, at or time.time()), io.BytesIO(data))

    def add_file(self, name: str, path: Path, *, scan: bool = False) -> bool:
        """False if it is gone, as the gateway may remove one at any time."""
        try:
            file = path.open("rb")
        except FileNotFoundError:
            return False
        with file:
            status = os.fstat(file.fileno())
            if status.st_size > MIB:
                self._add(_member(name, status.st_size, status.st_mode, status.st_mtime), file)
                return True
            # Read at once, since a script may be rewriting its own small state file.
            data = file.read()
        if scan and self._secrets.mask_bytes(data) != data:
            self.with_secrets.append(name)
        self.add_bytes(name, data, status.st_mode, status.st_mtime)
        return True

    def add_secret(self, name: str) -> None:
        if not (self._root / name).is_file():
            return
        if self._include_secrets:
            self.add_file(name, self._root / name)
        else:
            self.withheld.append(name)

    def add_folder(self, name: str, above: tuple[Path, ...] = ()) -> None:
        """A link is stored as a copy of its target, so a restored home depends on nothing else."""
        folder = self._root / name
        if not folder.is_dir():
            return
        real = folder.resolve()
        if real in above or self._root.resolve().is_relative_to(real):
            self.passed_over.append(name)  # It leads back up.
            return
        member = _member(name, 0, 0o700, time.time())
        member.type = tarfile.DIRTYPE
        self._archive.addfile(member)
        for path in sorted(folder.iterdir()):
            inner = f"{name}/{path.name}"
            if path.is_dir():
                if path.name not in _CACHES:
                    self.add_folder(inner, (*above, real))
            elif not path.is_file():
                self.passed_over.append(inner)
            elif _is_dotenv(path.name) or _is_dotenv(path.resolve().name):
                self.add_secret(inner)
            else:
                self.add_file(inner, path, scan=True)

    def add_output(self, tx: Tx, job: Job, zone: tzinfo, taken_at: float) -> None:
        """The files of the runs in `tx`, a snapshot that the live folder has since moved past."""
        folder, before = f"{OUTPUT}/{job.id}", None
        unclaimed = {path.name for path in (self._root / folder).glob("*.md")}
        while runs := tx.runs.newest(job.id, _PAGE, before):
            before = runs[-1].id
            for run in runs:
                name = f"{folder}/{run.file}"
                unclaimed.discard(run.file or "")
                if run.file and run.outcome and not self.add_file(name, self._root / name):
                    text = render(job, run, tx.runs.detail(run.id), zone)
                    self.add_bytes(name, text.encode(errors="replace"))
        for file in sorted(unclaimed):
            path = self._root / folder / file
            if _changed_at(path) < taken_at:  # Imported history. A newer file is a later run's.
                self.add_file(f"{folder}/{file}", path)

    def _add(self, member: tarfile.TarInfo, file: io.BufferedIOBase) -> None:
        self._archive.addfile(member, file)
        self._archive.members.clear()  # type: ignore[attr-defined]  # It would keep every header.


def _member(name: str, size: int, mode: int, at: float) -> tarfile.TarInfo:
    member = tarfile.TarInfo(name)
    member.size, member.mode, member.mtime = size, mode & 0o700 | 0o600, int(at)
    return member


def _is_dotenv(name: str) -> bool:
    return name.endswith(".env") or name.startswith(".env.")


def _changed_at(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:
        return 0
