"""From Hermes's delivery targets to channels."""

import re

from cron.support.urls import is_endpoint
from gateway.config.channels import TELEGRAM_TOKEN
from gateway.delivery.routing import LOCAL
from gateway.importers.additions import Additions, slug
from gateway.importers.hermes.record import Names, Origin, Record, names
from gateway.importers.hermes.source import Hermes
from gateway.importers.notes import ImportNotes

_HOME_CHAT = "TELEGRAM_HOME_CHANNEL"
_HOME_VARIABLE = re.compile(r"(\w+)_HOME_(?:CHANNEL|ROOM|ADDRESS)")
_CHAT = re.compile(r"(-?[0-9]{1,20}|@\w{1,64})(?::([0-9]{1,20}))?")
_NATIVE = ("discord", "slack", "ntfy", "webhook")


class Targets:
    def __init__(self, hermes: Hermes, additions: Additions) -> None:
        self._hermes, self._additions = hermes, additions
        variables = (_HOME_VARIABLE.fullmatch(str(name)) for name in (*hermes.env, *hermes.config))
        homes = {m[1].lower() for m in variables if m and hermes.variable(m[0])}
        homes |= {str(p) for p in hermes.table("platforms") if self._configured_home(str(p))}
        # In the order in which Hermes looks for a stand-in for a missing origin.
        self._homes = sorted(homes, key=lambda name: (name != "matrix", name != "telegram", name))

    def channels(self, job: Record, given: Names, notes: ImportNotes) -> str:
        found = [
            self._channel(platform, address, notes)
            for target in names(given)
            for platform, address in self._resolved(job, target, notes)
        ]
        return ",".join(dict.fromkeys(found)) or LOCAL

    def _resolved(self, job: Record, target: str, notes: ImportNotes) -> list[tuple[str, str]]:
        """Platforms and addresses. An empty address is the platform's home channel."""
        platform, _, address = (piece.strip() for piece in target.partition(":"))
        platform, origin = platform.lower(), job.origin
        if platform == LOCAL:
            return []
        if isinstance(origin, Origin) and origin.platform and origin.chat_id and not address:
            made_in = origin.platform.lower()
            if platform in ("origin", made_in):
                thread = f":{origin.thread_id}" if origin.thread_id else ""
                return [(made_in, f"{origin.chat_id}{thread}")]
        if platform not in ("origin", "all"):
            return [(platform, address)]
        homes = self._homes if platform == "all" else self._homes[:1]
        notes.differs(
            f"Its target '{platform}' is now fixed as {', '.join(homes)}."
            if homes
            else f"Its target '{platform}' led to no chat in Hermes. `--deliver` names a channel."
        )
        return [(home, "") for home in homes]

    def _channel(self, platform: str, address: str, notes: ImportNotes) -> str:
        if platform == "telegram" and (not address or _CHAT.fullmatch(address)):
            return self._telegram(address)
        name = slug(f"{platform}-{address}") or "unnamed"
        if name not in self._additions.existing("channels"):
            kind = platform if platform in (*_NATIVE, "telegram") else "apprise"
            notes.blocks(
                f"Its {platform} target cannot be set up from Hermes's settings. Add "
                f'[channels.{name}] with kind = "{kind}" to config.toml, or choose another with '
                "`wakegate cron edit JOB --deliver`.",
                explains=("deliver", "alert_to"),
            )
        return name

    def _telegram(self, address: str) -> str:
        hermes, additions = self._hermes, self._additions
        token = hermes.variable(TELEGRAM_TOKEN) or hermes.text("platforms", "telegram", "token")
        chat = _CHAT.fullmatch(address or self._telegram_home())
        server = hermes.text("platforms", "telegram", "extra", "base_url").removesuffix("/bot")
        server = server if is_endpoint(server) else ""
        has_table = "telegram" in additions.existing("channels")
        if chat and token and (server or has_table or not additions.offer(TELEGRAM_TOKEN, token)):
            # The short form would use another bot, which may not be in that chat.
            table = {"kind": "telegram", "token_env": additions.secret(TELEGRAM_TOKEN, token)}
            table |= {"chat_id": chat[1], "thread_id": chat[2], "base_url": server}
            table = {key: value for key, value in table.items() if value}
            return additions.table("channels", f"hermes-{slug(f'telegram-{chat[0]}')}", table)
        if not chat:
            if token:
                additions.offer(TELEGRAM_TOKEN, token)
            return "telegram"
        is_home = not (address or has_table or chat[2]) and additions.offer(_HOME_CHAT, chat[0])
        return "telegram" if is_home else f"telegram:{chat[0]}"

    def _telegram_home(self) -> str:
        variable = self._hermes.variable
        chat = variable(_HOME_CHAT) or self._configured_home("telegram")
        thread = variable("TELEGRAM_CRON_THREAD_ID") or variable(f"{_HOME_CHAT}_THREAD_ID")
        return f"{chat}:{thread}" if thread else chat

    def _configured_home(self, platform: str) -> str:
        return self._hermes.text("platforms", platform, "home_channel", "chat_id")
