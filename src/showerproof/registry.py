"""Settings classes by name, for the parts of a study that can be extended."""

from collections.abc import Iterable
from typing import Generic, TypeVar

from pydantic import ValidationInfo

from showerproof.settings import Settings
from showerproof.spelling import suggest_name

__all__ = ["Registry"]

S = TypeVar("S", bound=Settings)


class Registry(Generic[S]):
    """The subclasses of one settings class, by the default value of their field `key`.

    `default_name` selects the class for settings that omit the key.
    """

    def __init__(
        self, key: str, classes: Iterable[type[S]], default_name: str | None = None
    ) -> None:
        self._key, self._default_name = key, default_name
        self.classes: dict[str, type[S]] = {}
        for settings_class in classes:
            self.register(settings_class)

    def register(self, settings_class: type[S]) -> type[S]:
        """Add a class and return it, so that this method can be used as a decorator."""
        name = settings_class.model_fields[self._key].default
        if self.classes.setdefault(name, settings_class) is not settings_class:
            raise ValueError(f"the {self._key} {name!r} is already registered")
        return settings_class

    def validate(self, values: object, info: ValidationInfo) -> object:
        """Validate a mapping with the class that it names, and report only that class's errors."""
        if isinstance(values, Settings):
            return values
        name = values.get(self._key, self._default_name) if isinstance(values, dict) else None
        if name is None:
            names = ", ".join(self.classes)
            raise ValueError(f"expected settings with a {self._key!r}, one of {names}")
        if str(name) not in self.classes:
            raise ValueError(f"unknown {self._key} {name!r}; {suggest_name(name, self.classes)}")
        return self.classes[name].model_validate(values, context=info.context)
