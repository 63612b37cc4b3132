"""YAML as it is read and written here: what was typed is kept, and a fault is explained without quoting a value."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any

from ruamel.yaml import YAML, ScalarNode
from ruamel.yaml.constructor import ConstructorError, RoundTripConstructor
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.representer import RoundTripRepresenter

from wideberth.core.redaction import remember

TAG = "tag:yaml.org,2002:"
QUOTE_IT = "put the value in single quotes"
BACKSLASH = "in double quotes a backslash starts an escape, so put a Windows path in single quotes"
EXPLANATIONS = {
    r"'\\t' that cannot": "indent with spaces, not tabs",
    r"'`' that cannot": "remove the ``` lines around it",
    r"that cannot start|but got '\{'": f"a value holds a character that YAML reserves; {QUOTE_IT}",
    r"undefined alias": f"a value starts with * and names no anchor; if it is text, {QUOTE_IT}",
    r"tag handle": f"a value starts with !; {QUOTE_IT}",
    r"escape (sequence|character)": BACKSLASH,
    r"another document": "a second `---` starts another document; remove it",
    r"mapping values are not allowed": (
        "check the indentation, and that a plain space follows each key's colon here and on the line above"
    ),
}


class _Spelt:
    """YAML takes 007 and 1.10 for numbers. Where a name, a password or an argument is wanted, they must stay whole."""

    node: ScalarNode

    def __str__(self) -> str:
        return str(self.node.value)


class _SpeltInt(_Spelt, int):
    pass


class _SpeltFloat(_Spelt, float):
    pass


class _Constructor(RoundTripConstructor):
    def construct_number(self, node: ScalarNode) -> Any:
        is_whole = node.tag == f"{TAG}int"
        value = self.construct_yaml_int(node) if is_whole else self.construct_yaml_float(node)
        if node.anchor or str(value) == node.value:
            return value
        spelt = _SpeltInt(value) if is_whole else _SpeltFloat(value)
        spelt.node = node
        return spelt

    def construct_time(self, node: ScalarNode) -> Any:
        """A bare date may be a name. An impossible one is left to the schema, which knows its key and line."""
        with suppress(ValueError):
            if isinstance(value := self.construct_yaml_timestamp(node), datetime):
                return value
        return node.value

    def construct_text(self, node: ScalarNode) -> Any:
        is_mangled = node.style == '"' and re.search(r"[\x00-\x1f\x85\u2028\u2029]", node.value)
        if is_mangled and re.search(r"^[A-Z]:|\.[a-z]\w{1,10}\Z", node.value):
            raise ConstructorError(problem=BACKSLASH, problem_mark=node.start_mark)
        return self.construct_yaml_str(node)


class _Representer(RoundTripRepresenter):
    def represent_spelt(self, number: _Spelt) -> ScalarNode:
        return self.represent_scalar(number.node.tag, str(number))


_Constructor.add_constructor(f"{TAG}int", _Constructor.construct_number)
_Constructor.add_constructor(f"{TAG}float", _Constructor.construct_number)
_Constructor.add_constructor(f"{TAG}timestamp", _Constructor.construct_time)
_Constructor.add_constructor(f"{TAG}str", _Constructor.construct_text)
_Representer.add_representer(_SpeltInt, _Representer.represent_spelt)
_Representer.add_representer(_SpeltFloat, _Representer.represent_spelt)


def new_yaml() -> YAML:
    """It keeps comments and line numbers."""
    yaml = YAML()
    yaml.Constructor, yaml.Representer = _Constructor, _Representer
    return yaml


def explain(error: MarkedYAMLError) -> str:
    """The library's own text quotes the line and its values, and they may hold a password."""
    problem = str(error.problem).split(" with value")[0]
    for pattern, explanation in EXPLANATIONS.items():
        if re.search(pattern, problem):
            return explanation
    for quoted in problem.split('"')[1::2]:  # a key that is there twice
        remember(quoted)
    if re.search("flow (sequence|mapping)|quoted scalar", str(error.context)):
        return f"{problem}; check the bracket or quote that opens on line {error.context_mark.line + 1}"
    return problem
