"""The Python signature and docstring of an operator, from its declaration."""

import inspect
import keyword
import textwrap

from sporadic._groups import named_groups
from sporadic._registry import Attribute, Operand, Operator

_LAYOUT_NAMES = {"coo": "COO", "csr": "CSR"}


class _Required:
    """Stands as the default of a required input after an optional one, where Python wants one."""

    def __repr__(self) -> str:
        return "<required>"


def signature(operator: Operator) -> inspect.Signature:
    def option(name: str, default: object) -> inspect.Parameter:
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)

    inputs = []
    default: object = inspect.Parameter.empty
    for operand in operator.inputs:
        inputs.append(
            inspect.Parameter(
                identifier(operand.name),
                inspect.Parameter.POSITIONAL_OR_KEYWORD,
                default=None if operand.optional else default,
            )
        )
        if operand.optional:
            default = _Required()
    inputs += [option(identifier(name), None) for name in named_groups(operator)]
    attrs = [
        option(identifier(attr.name), inspect.Parameter.empty if attr.required else attr.default)
        for attr in operator.attrs
    ]
    return inspect.Signature([*inputs, *attrs, option("name", ""), option("device", "")])


def docstring(operator: Operator) -> str:
    prose = [
        operator.summary + (" Stateful." if operator.stateful else ""),
        operator.details,
        operator.differences and f"Differences: {operator.differences}",
    ]
    sections = {
        "Inputs": [_operand_line(operand) for operand in operator.inputs],
        "Attributes": [_attribute_line(attr) for attr in operator.attrs],
        "Outputs": [_operand_line(operand) for operand in operator.outputs],
    }
    indented = textwrap.TextWrapper(92, initial_indent=" " * 4, subsequent_indent=" " * 8)
    paragraphs = [textwrap.fill(text, 92) for text in prose if text]
    paragraphs += [
        "\n".join([f"{title}:", *map(indented.fill, lines)])
        for title, lines in sections.items()
        if lines
    ]
    return "\n\n".join(paragraphs)


def _operand_line(operand: Operand) -> str:
    kind = "a variable of " if operand.resource else "a list of " if operand.list else ""
    variable = f" ({operand.type_variable})" if operand.type_variable else ""
    optional = "; optional" if operand.optional else ""
    layout = _LAYOUT_NAMES.get(operand.layout, operand.layout)
    member = f"; {operand.part} of the {layout} {operand.group}" if operand.group else ""
    return f"{operand.name}{variable}: {kind}{operand.description}{optional}{member}"


def _attribute_line(attr: Attribute) -> str:
    absent = "required" if attr.required else "optional"
    default = absent if attr.default is None else f"by default {attr.default!r}"
    return f"{attr.name}: {attr.type}, {default}"


def identifier(name: str) -> str:
    """A plugin may use a word that Python, or every one of these functions, has taken."""
    return f"{name}_" if keyword.iskeyword(name) or name in ("name", "device") else name
