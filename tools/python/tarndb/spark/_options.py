"""The options of a read or a write, which Spark hands over as text."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

_COLUMN = re.compile(r"\s*(?:`((?:[^`]|``)+)`|([^,`]*[^,`\s]))\s*(?:,|$)")


class Options:
    """Refuses keys that are not `known`, since a mistyped one would read or replace other rows than meant."""

    def __init__(self, given: Mapping[str, str], known: Sequence[str]) -> None:
        self._given = {key.lower(): value for key, value in given.items()}
        if unknown := self._given.keys() - {key.lower() for key in (*known, "path")}:
            shown = ", ".join(key for key in known if not key.startswith("_"))
            raise ValueError(f"tarn has no option {', '.join(sorted(unknown))}; there are {shown}")
        if "path" not in self._given:
            raise ValueError("give load() or save() one table: its name, or a path with a slash")
        self.table = self._given["path"]

    def text(self, key: str) -> str | None:
        return self._given.get(key.lower())

    def choice(self, key: str, *choices: str) -> str | None:
        value = self.text(key)
        if value is not None and value.lower() not in choices:
            raise ValueError(f"{key} is {' or '.join(choices)}, not {value!r}")
        return value and value.lower()

    def flag(self, key: str) -> bool:
        return self.choice(key, "true", "false") == "true"

    def number(self, key: str) -> int | None:
        value = self.text(key)
        if value is not None and not re.fullmatch(r"\d{1,18}", value):
            raise ValueError(f"{key} is a whole number, not {value!r}")
        return None if value is None else int(value)

    def columns(self, key: str) -> list[str]:
        text = self.text(key) or ""
        if _COLUMN.sub("", text):
            raise ValueError(f"{key} is a list of columns, such as 'a, `b,c`', not {text!r}")
        return [plain or quoted.replace("``", "`") for quoted, plain in _COLUMN.findall(text)]
