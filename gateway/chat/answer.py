"""From a stored update to what it asks for: a button's action, a command, or a reply."""

import re
from collections.abc import Awaitable, Callable

import structlog
from msgspec.structs import replace

from cron.records.chat import Action, Received
from cron.support.errors import StoreError, WakegateError, did_you_mean
from cron.support.text import one_line
from gateway.chat import actions, commands, muting, watching
from gateway.chat.inbox import may_answer
from gateway.chat.turn import STALE, Turn
from gateway.service import dispatch  # noqa: F401  (importing it registers the operations)
from gateway.service.core import Service

# Buttons outlive a release, so a verb is never renamed.
_TAPS: dict[str, Callable[[Turn, Action], Awaitable[None]]] = {
    "snooze_menu": actions.snooze_menu,
    "snooze": actions.snooze,
    "why": actions.why,
    "acknowledge": actions.acknowledge,
    "run": actions.run,
    "pause": actions.pause,
    "resume": actions.resume,
    "approve": actions.decide,
    "deny": actions.decide,
    "accept_repair": actions.accept_repair,
    "undo_repair": actions.undo_repair,
    "less": muting.less,
    "mute": muting.mute,
    "unmute": muting.mute,
    "tighten": muting.tighten,
    "watch": watching.create,
    "cancel": watching.cancel,
}
_COMMANDS: dict[str, Callable[[Turn, str], Awaitable[None]]] = {
    "status": commands.status,
    "jobs": commands.jobs,
    "why": commands.on_job(actions.why),
    "run": commands.on_job(actions.run),
    "pause": commands.on_job(actions.pause),
    "resume": commands.on_job(actions.resume),
    "snooze": commands.snooze,
    "costs": commands.costs,
    "watch": watching.watch,
    "help": commands.show_help,
    "start": commands.show_help,
}
_COMMAND = re.compile(r"\s*/([A-Za-z]\w*)(@\w+)?(?:\s+(.*))?", re.S)

log = structlog.get_logger()


async def answer(service: Service, item: Received, on_answered: Callable[[], None]) -> Turn | None:
    """Takes the update to `answered`. Raises StoreError."""
    settings = service.loaded.routing.directory.listening.get(item.channel)
    if not (settings and may_answer(settings, item.update)):  # The config has changed since.
        await service.write(lambda tx: tx.inbox.save(replace(item, state="answered")))
        return None
    turn = Turn(service, item, settings, on_answered)
    try:
        if item.state == "acted":  # The gateway stopped before it could say so.
            await turn.say(f"Done: you {item.did}.")
        elif item.update.token is not None:
            await _tap(turn, item.update.token)
        else:
            await _message(turn)
    except StoreError:
        raise
    except WakegateError as error:
        await turn.say(str(error))
    except Exception as error:
        log.exception("update_crashed", channel=item.channel)
        await turn.say(f"wakegate failed inside ({type(error).__name__}). See its log.")
    return turn


async def _tap(turn: Turn, token: str) -> None:
    button = await turn.service.read(lambda tx: tx.buttons.get(token))
    # By when it arrived, so that a restart does not make a stored tap stale.
    if not button or button.is_used or turn.item.at >= button.expires_at:
        await turn.say(STALE)
    else:
        turn.button = button
        await _TAPS[button.action.verb](turn, button.action)


async def _message(turn: Turn) -> None:
    update, command = turn.update, _COMMAND.fullmatch(turn.update.text)
    if command and (name := command[1].lower()) in _COMMANDS:
        await _COMMANDS[name](turn, (command[3] or "").strip())
    elif run_id := await turn.replied_run():
        await turn.charge()
        under = update.answer_under
        asked = {"text": update.text, "by": turn.who, "channel": turn.channel, "reply_to": under}
        await turn.act("reply", "replied, and the answer follows", run_id=run_id, **asked)
        await turn.say("")
    elif command and ((hint := did_you_mean(name, _COMMANDS)) or update.is_private):
        hint = hint or f" {turn.slash}help lists them."
        await turn.say(f"There is no command '{one_line(command[1], 40)}'.{hint}")
    elif update.is_private:
        await turn.say(f"Reply to a report to ask about it. {turn.slash}help lists the commands.")
    else:  # In a group, it may be another bot's command.
        await turn.say("")
