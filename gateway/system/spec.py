"""What a service runs and as whom, and the file that tells a service manager so."""

import hashlib
import os
import pwd
import re
import sys
from contextlib import suppress
from pathlib import Path
from string import Template

from msgspec import Struct

from cron.support.errors import Refusal
from gateway.config.bundle import bundled

_UNWRITABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")


class ServiceSpec(Struct, frozen=True):
    home: Path
    user: str
    uid: int
    user_home: Path
    system: bool
    command: tuple[str, ...]
    search_path: str
    # For a worker.
    pool: str | None = None

    @property
    def role(self) -> str:
        return f"worker {self.pool}" if self.pool else "gateway"

    @property
    def home_id(self) -> str:
        return hashlib.sha256(os.fsencode(self.home)).hexdigest()[:12]

    def to_type(self, verb: str) -> str:
        return f"wakegate worker {verb} {self.pool}" if self.pool else f"wakegate gateway {verb}"

    def file_in(self, folder: Path, suffix: str) -> Path:
        """The default home gets the plain name, unless someone else's file has it."""
        stem = f"wakegate-worker-{self.pool}" if self.pool else "wakegate"
        plain = folder / f"{stem}{suffix}"
        label = re.sub(r"[^A-Za-z0-9]+", "-", self.home.name).strip("-")[:30] or "home"
        own = folder / f"{stem}-{label}-{self.home_id}{suffix}"
        if self._wrote(plain):
            return plain
        is_default = self.home == (self.user_home / ".wakegate").resolve()
        is_free = not os.path.lexists(plain) and not os.path.lexists(own)
        return plain if is_default and is_free else own

    def _wrote(self, file: Path) -> bool:
        try:
            return f"Home id: {self.home_id}".encode() in file.read_bytes()
        except OSError:
            return False

    def write(self, file: Path, template: str, **values: str) -> None:
        for text in (str(self.home), self.search_path, *self.command):
            if _UNWRITABLE.search(text):
                raise Refusal(
                    f"A service cannot use {text!r}: it has a control character or is not "
                    "UTF-8. Rename that folder."
                )
        source = (bundled("deploy") / template).read_text(encoding="utf-8")
        content = Template(source).substitute(
            values, home_id=self.home_id, role=self.role, install=self.to_type("install")
        )
        draft = file.with_name(f".{file.name}.{os.getpid()}")
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            draft.write_text(content, encoding="utf-8")
            draft.chmod(0o644)
            draft.replace(file)
        except OSError as error:
            with suppress(OSError):
                draft.unlink()
            raise Refusal(f"Cannot write {file}: {error.strerror}.") from None


def describe(home: Path, *, system: bool, worker: tuple[str, ...] = ()) -> ServiceSpec:
    """`worker` is its pool, and then its flags."""
    invoker = sudo_user()
    if invoker and not system:
        raise Refusal(f"Under sudo this would be root's service, not {invoker}'s. Leave out sudo.")
    try:
        account = pwd.getpwnam(invoker) if invoker else pwd.getpwuid(os.geteuid())
    except KeyError:
        raise Refusal(
            f"A service needs an account, and user {invoker or os.geteuid()} has none here."
        ) from None
    user_home = Path(account.pw_dir) if invoker else Path.home()
    if invoker and not os.environ.get("WAKEGATE_HOME") and home == Path.home() / ".wakegate":
        home = user_home / ".wakegate"  # sudo pointed ~ at root's folder
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    words = ("worker", "run", *worker) if worker else ("gateway", "run")
    return ServiceSpec(
        home=home.resolve(),
        user=account.pw_name,
        uid=account.pw_uid,
        user_home=user_home,
        system=system,
        # Not resolved: the link is what selects the virtual environment.
        command=(sys.executable, "-P", "-m", "gateway", *words),
        search_path=os.pathsep.join(dict.fromkeys(folders)) or os.defpath,
        pool=worker[0] if worker else None,
    )


def sudo_user() -> str | None:
    name = os.environ.get("SUDO_USER")
    return name if name and name != "root" and os.geteuid() == 0 else None


def remove(file: Path) -> None:
    try:
        file.unlink(missing_ok=True)
    except OSError as error:
        raise Refusal(f"Cannot remove {file}: {error.strerror}.") from None
