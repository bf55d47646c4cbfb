"""Frees a function's signature to change, by leaving its name to a wrapper."""

from xdsl.dialects import func
from xdsl.dialects.builtin import StringAttr
from xdsl.ir import Block

from xdsl_apfloat.transforms.editing import Cursor


def wrap(function: func.FuncOp, inner_name: str) -> func.FuncOp:
    """Gives the wrapper, which only calls the function. That becomes private, under the new name."""
    signature = function.function_type
    wrapper = Cursor.before(function).add(function.clone_without_regions())
    wrapper.body.add_block(block := Block(arg_types=signature.inputs.data))
    function.sym_name, function.sym_visibility = StringAttr(inner_name), StringAttr("private")
    function.attributes.pop("llvm.emit_c_interface", None)
    cursor = Cursor.before(function).inside(block)
    call = cursor.add(func.CallOp(inner_name, block.args, signature.outputs.data))
    cursor.add(func.ReturnOp(*call.results))
    return wrapper
