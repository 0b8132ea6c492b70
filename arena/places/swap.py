"""Replace an attribute of a library for the length of one call."""

from typing import Any

_INHERITED = object()


class Swap:
    """Like `unittest.mock.patch.object`, at a tenth of the cost: it runs on every call."""

    def __init__(self, owner: Any, **replacements: Any) -> None:
        self.owner, self.replacements = owner, replacements

    def __enter__(self) -> None:
        self.before = {name: vars(self.owner).get(name, _INHERITED) for name in self.replacements}
        for name, value in self.replacements.items():
            setattr(self.owner, name, value)

    def __exit__(self, *error: object) -> None:
        for name, value in self.before.items():
            if value is _INHERITED:
                delattr(self.owner, name)
            else:
                setattr(self.owner, name, value)
