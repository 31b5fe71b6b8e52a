"""Commands that set up a home."""

from argparse import Namespace
from contextlib import suppress

from cron.support.errors import Refusal, WakegateError
from gateway.cli import screen
from gateway.cli.command import Result, arg, command
from gateway.config.home import Home
from gateway.service.client import Client, Json

_MODEL = (
    arg(
        "--provider", metavar="NAME", help="openai, anthropic, openrouter, ollama, or your own name"
    ),
    arg("--model", metavar="NAME", help="the provider's name for the model"),
    arg("--base-url", metavar="URL", help="for any other chat-completions server"),
)


@command("init", "init --provider openai --model gpt-6-luna", *_MODEL)
def init(client: Client, args: Namespace) -> Result:
    """Write a commented config and the example scripts. Nothing of yours is overwritten."""
    from gateway.config.scaffold import Choice, scaffold

    done = scaffold(client.home, Choice(args.provider, args.model, args.base_url))
    if args.model and not done.warnings:  # Otherwise it is not set up, or has no key yet.
        done.warnings += _check_model(client.home)
    if {client.home.config, client.home.dotenv} & set(done.written):
        with suppress(WakegateError):
            client.call_gateway("POST", "/api/gateway/reload", {}, timeout=10)

    def show(data: Json) -> None:
        screen.say(f"The home is {data['home']}.", "bold")
        for verb in ("written", "kept"):
            screen.fields([(verb.title(), ", ".join(data[verb]))])
        screen.say("Next: `wakegate gateway run`, then `wakegate watch URL`.")

    names = {
        verb: [str(p.relative_to(client.home.root)) for p in getattr(done, verb)]
        for verb in ("written", "kept")
    }
    return Result({"home": str(client.home.root), **names, "warnings": done.warnings}, show)


def _check_model(home: Home) -> list[str]:
    """What the provider's own list says of the home's default model."""
    import anyio

    from cron.definition.spec import JobSpec
    from cron.support.clock import SystemClock
    from gateway.loader import load

    try:
        agent = load(home, SystemClock()).agent
    except Refusal as refusal:
        return [str(refusal)]
    return [remark.text for remark in anyio.run(agent.check_models, [JobSpec()])]


@command("demo", "demo --provider ollama --model qwen3:8b", *_MODEL, manages_jobs=True)
def demo(client: Client, args: Namespace) -> Result:
    """Watch a local page, a file and this git repository, in a home of its own: ./.demo."""
    from gateway.cli.demo import run_demo
    from gateway.config.scaffold import Choice

    run_demo(Choice(args.provider, args.model, args.base_url))
    return Result(
        {"ok": True}, lambda data: screen.say("Stopped. A second start carries on from here.")
    )
