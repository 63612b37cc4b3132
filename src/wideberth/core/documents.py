"""YAML files checked against a schema, with faults named by file, line and key."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator
from ruamel.yaml import YAMLError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.reader import ReaderError

from wideberth.core.errors import FieldError, InputError, suggest
from wideberth.core.redaction import remember
from wideberth.core.yaml_dialect import QUOTE_IT, explain, new_yaml

MAX_DOCUMENT_BYTES = 2_000_000
EXPECTED = {
    ("model_type", "dict_type"): "`key: value` entries",
    ("list_type",): "a list in square brackets, with commas between its items",
    ("tuple_type",): "numbers in square brackets, such as [640, 360]",
    ("float_type", "float_parsing"): "a plain number such as 2.5, with no comma or unit",
    ("int_type", "int_parsing", "int_from_float"): "a whole number, with no comma or unit",
    ("string_type",): f"text; {QUOTE_IT}",
    ("timezone_aware",): "a date and time with its offset, such as 2026-03-01T08:00:00+01:00",
}
"""In place of pydantic's wording for these kinds of fault, which is for programmers."""
LIMITS = {
    "missing": "it must be given",
    "greater_than": "it must be more than {gt:g}",
    "greater_than_equal": "it must be {ge:g} or more",
    "less_than": "it must be less than {lt:g}",
    "less_than_equal": "it must be {le:g} or less",
    "string_too_short": "it cannot be empty",
    "string_too_long": "it can have at most {max_length} characters",
    "string_pattern_mismatch": "it holds a character that it cannot have",
    "too_short": "it needs at least {min_length}",
    "too_long": "it can have at most {max_length}",
    "literal_error": "it must be {expected}",
}


class Section(BaseModel):
    """A mapping in a user's file. An unknown key is refused, since a misspelt rule would silently not apply."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        if data is None:
            return {}
        if not isinstance(data, dict):
            return data
        fields = {field.alias or name: field for name, field in cls.model_fields.items()}
        for key in data:
            if key not in fields:
                raise UnknownKeyError(key, list(fields))
        # A key with nothing after it, as is left when its entries are commented out, takes its default.
        stated = {key: value for key, value in data.items() if value is not None}
        for key, value in stated.items():
            if isinstance(value, bool) and fields[key].annotation not in (bool, bool | None):
                stated[key] = str(value).lower()  # or `loiter_seconds: true` would pass for one second
        return stated


class UnknownKeyError(ValueError):
    def __init__(self, key: object, known: list[str]) -> None:
        # Inside braces a comma ends an entry, so the 5 of 2,5 becomes a key.
        hint = "write decimals with a point, as in 2.5" if isinstance(key, int) else suggest(key, known)
        super().__init__(f"unknown key {str(key)!r}; {hint}")
        self.key = key


def beside_document(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path())
    return folder / path.expanduser()


RelativePath = Annotated[Path, AfterValidator(beside_document)]


def read_yaml(path: Path) -> Any:
    """The file's contents, with comments and line numbers kept."""
    data = read_document(path)
    with yaml_faults(path):
        return new_yaml().load(data)


def read_document(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_DOCUMENT_BYTES + 1)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    if len(data) > MAX_DOCUMENT_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_DOCUMENT_BYTES // 1_000_000} MB")
    return data


@contextmanager
def yaml_faults(path: Path) -> Iterator[None]:
    """Around the parsing of that file's text."""
    try:
        yield
    except MarkedYAMLError as error:
        raise InputError(f"{path}, line {error.problem_mark.line + 1}: not valid YAML: {explain(error)}") from None
    except ReaderError:
        raise InputError(f"{path}: not plain text in UTF-8; save it as that") from None
    except YAMLError, RecursionError, ValueError, TypeError:
        raise InputError(f"{path}: not valid YAML: it is nested too deeply, or has a value that fits no type") from None


def validate[SectionT: Section](schema: type[SectionT], data: Any, path: Path) -> SectionT:
    """Check what was read from `path`. Relative paths in it are taken from that file's folder."""
    _remember_secrets(data)
    try:
        return schema.model_validate(data, context={"folder": path.parent})
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        cause = fault.get("ctx", {}).get("error")
        keys = list(fault["loc"])
        line = _line_of(data, [*keys, cause.key] if isinstance(cause, UnknownKeyError) else keys)
        reason, where = in_plain_words(fault), ".".join(map(str, keys))
        message = f"{path}{f', line {line}' if line else ''}: {where}{': ' if where else ''}{reason}"
        raise FieldError(message, [str(key) for key in keys], reason) from None


def in_plain_words(fault: Mapping[str, Any]) -> str:
    """Of one of pydantic's errors."""
    kind, context = fault["type"], fault.get("ctx", {})
    if kind in LIMITS:
        return LIMITS[kind].format_map(context)
    expected = (f"expected {text}" for kinds, text in EXPECTED.items() if kind in kinds)
    return str(context.get("error") or next(expected, fault["msg"]))


def load_document[SectionT: Section](schema: type[SectionT], path: Path) -> SectionT:
    return validate(schema, read_yaml(path), path)


def _remember_secrets(data: Any) -> None:
    """Keys too: one missing space turns a URL into a key, which an error would then name."""
    nodes, seen = [data], set()
    while nodes:
        node = nodes.pop()
        if isinstance(node, str):
            remember(node)
        elif isinstance(node, dict | list) and id(node) not in seen:  # an alias may repeat a node, or hold itself
            seen.add(id(node))
            nodes += [*node, *node.values()] if isinstance(node, dict) else node


def _line_of(node: Any, keys: list[Any]) -> int | None:
    """The line of the deepest of `keys` that the file has."""
    line = None
    for key in keys:
        position = (getattr(getattr(node, "lc", None), "data", None) or {}).get(key)
        if position is None:
            break
        line, node = position[0] + 1, node[key]
    return line
