"""The C header of a library."""

import re
from collections.abc import Iterator

from xdsl_apfloat.targets.library.interface import MESSAGE_BYTES, Export, Interface, Port

_OPENING = """\
/* {description}
 *
 * Written by `apfloat build`. Each function returns 0, or else has failed, has set no result, and has
 * put the reason in its last parameter, if that is not null. Sizes and strides count elements.
 */
#ifndef APFLOAT_{prefix}_H
#define APFLOAT_{prefix}_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

typedef struct {{
    char message[{size}];
}} {prefix}_error;
"""
_FREE = """\
/* Frees the arrays that one call gave. */
void {prefix}_free(void * /* memory */);
"""
_CLOSING = """\
#ifdef __cplusplus
}
#endif

#endif
"""


def header_of(interface: Interface) -> str:
    """Parameters are named in comments, since any name may be a keyword or a macro."""
    prefix = interface.prefix
    parts = [_OPENING.format(description=_comment(interface.description), prefix=prefix, size=MESSAGE_BYTES)]
    for export in interface.exports:
        lines = [
            f"    {f'{declared},':<18} /* {_comment(note)} */\n" for declared, note in _parameters(export)
        ]
        parts.append(f"int {prefix}_{export.name}(\n{''.join(lines)}    {prefix}_error *);\n")
    if any(export.returns_arrays for export in interface.exports):
        parts.append(_FREE.format(prefix=prefix))
    return "\n".join([*parts, _CLOSING])


def _parameters(export: Export) -> Iterator[tuple[str, str]]:
    for index, port in enumerate(export.parameters):
        pointer = f"{'' if index in export.written else 'const '}{port.c_type} *"
        yield pointer if port.is_array or port.is_wide else port.c_type, _described(port)
        yield from (("int64_t", f"{label} of {port.name}") for label, _ in port.extents())
    for port in export.results:
        yield f"{port.c_type} {'**' if port.is_array else '*'}", _described(port)
        yield from (("int64_t *", f"{label} of {port.name}") for label, _ in port.extents())
    if export.returns_arrays:
        yield "void **", "the memory of the results, to be freed"


def _described(port: Port) -> str:
    words = f", in {port.scalar.size // 8} words{' each' * port.is_array}, the low one first"
    return f"{port.name}: {port.type}{words * port.is_wide}"


def _comment(text: str) -> str:
    """Text that can neither end a comment nor, as a trigraph, join lines."""
    return re.sub(r"(?<=[*/?])(?=[*/?])", " ", re.sub(r"[^ -~]", "_", text))
