"""Who may answer, and how often. What passes is stored; anyone else gets nothing at all."""

from collections.abc import Sequence

from msgspec.structs import replace

from cron.ledger.mail import post
from cron.records.chat import Received, Update
from cron.store import Tx
from cron.support.text import one_line
from cron.support.units import MINUTE
from gateway.config.channels import ChannelSettings
from gateway.service.core import Service
from gateway.service.delivery.pairing import complete_pairing

MOST_A_MINUTE = 60
_LONGEST_TEXT = 16_000
_TOO_FAST = (
    f"That is over {MOST_A_MINUTE} taps and messages in a minute. Further ones are ignored until "
    "they slow down."
)


async def admit(service: Service, names: Sequence[str], update: Update) -> bool:
    """Whether the update, heard for one of these channels, was new and has been stored."""
    update = _tidied(service, update)
    if await _completes_pairing(service, names, update):
        return False
    listening = service.loaded.routing.directory.listening
    allowed = {
        n: listening[n] for n in names if n in listening and may_answer(listening[n], update)
    }
    # Read first, so that strangers and small talk cost no write.
    if not allowed or not (name := await service.read(lambda tx: _addressee(tx, allowed, update))):
        return False
    item = Received(name, update, service.clock.now())
    return await service.write(lambda tx: _store(tx, service, item))


def may_answer(settings: ChannelSettings, update: Update) -> bool:
    if settings.kind == "ntfy":  # It names no user: to have a button's token is the permission.
        return True
    is_own_chat = str(settings.chat_id).casefold() in (update.chat.casefold(), update.chat_name)
    is_own_topic = settings.thread_id is None or str(settings.thread_id) == update.topic
    is_allowed = update.user in settings.allow_users and not update.is_anonymous
    return is_own_chat and is_own_topic and is_allowed


def _addressee(tx: Tx, allowed: dict[str, ChannelSettings], update: Update) -> str | None:
    """The channel that the update is for, of those that share its chat, if it is for any."""
    nearest = max(allowed, key=lambda name: allowed[name].thread_id is not None)
    if update.token is not None:
        if button := tx.buttons.get(update.token):
            return button.channel if button.channel in allowed else None
        return None if allowed[nearest].kind == "ntfy" else nearest
    if not update.text.strip():
        return None
    for name in allowed:
        if tx.sent_messages.run_id(name, update.replies_to):
            return name
    return nearest if update.is_private or update.text.lstrip().startswith("/") else None


def _store(tx: Tx, service: Service, item: Received) -> bool:
    if tx.inbox.has(item.channel, item.update.key):
        return False
    recent = tx.inbox.count_since(item.channel, item.at - MINUTE, item.at)
    if recent == MOST_A_MINUTE:
        post(tx, service.setup, None, None, "answer", _TOO_FAST, [item.channel], item.at)
    # One that is ignored is remembered too, or its redelivery would act long afterwards.
    ignored = replace(item, state="answered", update=replace(item.update, text=""))
    tx.inbox.add(item if recent < MOST_A_MINUTE else ignored)
    return recent < MOST_A_MINUTE


def _tidied(service: Service, update: Update) -> Update:
    def clean(text: str) -> str:
        return text.replace("\0", "").encode(errors="replace").decode()

    return replace(
        update,
        text=clean(service.setup.secrets.mask(update.text))[:_LONGEST_TEXT],
        token=update.token and clean(update.token),
        user_name="".join(filter(str.isprintable, one_line(clean(update.user_name), 60))),
    )


async def _completes_pairing(service: Service, names: Sequence[str], update: Update) -> bool:
    for name in names:
        pairing = service.listening.pairings.get(name)
        if pairing and pairing.code in update.text.upper():
            if not pairing.found and service.clock.now() < pairing.expires_at:
                await complete_pairing(service, name, pairing, update)
            return True
    return False
