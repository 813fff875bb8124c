"""An index of sessions, like an informer's: which sessions are filed under a value, such as their project."""

from collections.abc import Hashable, Iterable, KeysView
from typing import Generic, TypeVar

from agentsession.domain.names import Key

Value = TypeVar("Value", bound=Hashable)


class Index(Generic[Value]):
    def __init__(self) -> None:
        self._keys: dict[Value, dict[Key, None]] = {}
        """Dicts serve as sets that keep their order. A value with no session takes no room."""
        self._values: dict[Key, tuple[Value, ...]] = {}

    def __getitem__(self, value: Value) -> KeysView[Key]:
        return self._keys.get(value, {}).keys()

    def set(self, key: Key, values: Iterable[Value]) -> bool:
        """Files a session under exactly these values. Returns whether that changed anything."""
        wanted, known = tuple(dict.fromkeys(values)), self._values.pop(key, ())
        if wanted:
            self._values[key] = wanted
        if wanted == known:
            return False
        for value in known:
            del self._keys[value][key]
            if not self._keys[value]:
                del self._keys[value]
        for value in wanted:
            self._keys.setdefault(value, {})[key] = None
        return True
