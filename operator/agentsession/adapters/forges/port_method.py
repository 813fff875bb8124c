"""Enforces the Forge port's promise that every call has a time limit, and fails only with ForgeError."""

import asyncio
import functools
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, ParamSpec, TypeVar

from agentsession.ports import ForgeError

P = ParamSpec("P")
T = TypeVar("T")

_CALL_SECONDS = 300


def port_method(call: Callable[P, Awaitable[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    @functools.wraps(call)
    async def wrapper(*args: P.args, **kwargs: P.kwargs) -> T:
        try:
            async with asyncio.timeout(_CALL_SECONDS):
                return await call(*args, **kwargs)
        except TimeoutError:
            raise ForgeError(f"The forge took over {_CALL_SECONDS} s to answer. Check its health.") from None
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise ForgeError(
                f"The forge's answer was not understood ({type(error).__name__} in {call.__name__}). "
                "Check that forge.type and forge.url are right."
            ) from error

    return wrapper
