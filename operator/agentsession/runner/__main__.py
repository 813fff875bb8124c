"""The entry point: `python -m agentsession.runner SUBCOMMAND`. Each subcommand imports only what it needs."""

import asyncio
import signal
import sys
from collections.abc import Coroutine
from importlib import import_module

from agentsession.runner.layout import Layout

_MODULES = {
    "run": "commands",
    "prepare": "commands",
    "inspect": "inspect.inspection",
    "transcript": "inspect.reading",
    "diff": "inspect.reading",
}


async def _until_terminated(subcommand: str, work: Coroutine[None, None, int]) -> int:
    task = asyncio.create_task(work)
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, task.cancel)
    try:
        return await task
    except asyncio.CancelledError:
        # SIGTERM is the normal end of `run`. For the others, 0 would wrongly report success.
        return 0 if subcommand == "run" else 128 + signal.SIGTERM


def main(arguments: list[str], layout: Layout) -> int:
    if len(arguments) != 1 or arguments[0] not in _MODULES:
        print(f"usage: python -m agentsession.runner {{{','.join(_MODULES)}}}", file=sys.stderr)
        return 2
    (subcommand,) = arguments
    function = getattr(import_module(f"agentsession.runner.{_MODULES[subcommand]}"), subcommand)
    return asyncio.run(_until_terminated(subcommand, function(layout)))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:], Layout()))
