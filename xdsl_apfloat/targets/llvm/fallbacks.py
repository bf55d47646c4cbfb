"""Calls that leave a loop vectorizable: LLVM takes a conditional call that has masked vector variants.

A vector loop cannot be left halfway. So a fallback that fails only notes that in the frame and gives NaN, and
the entry point reports the failure when the program ends.
"""

from collections.abc import Collection, Sequence

from xdsl_apfloat.targets.llvm.frame import Field

_LANES = (2, 4, 8)


def definitions(name: str, callee: str, types: Sequence[str], takes_frame: bool) -> list[str]:
    """The function `name`, which takes the frame's address as an integer, and its variants."""
    parameters = [f"{type} %x{i}" for i, type in enumerate(types)]
    shape = "u" + "v" * len(types)
    variants = ",".join(f"_ZGV_LLVM_M{lanes}{shape}_{name}({name}.{lanes})" for lanes in _LANES)
    if takes_frame:
        # It counts failures, because the vectorizer refuses a callee that writes memory and reads none.
        body = f"""  %frame = inttoptr i64 %address to ptr
  %both = call preserve_mostcc {{i1, double}} {callee}({", ".join(["ptr %frame", *parameters])})
  %failed = extractvalue {{i1, double}} %both, 0
  br i1 %failed, label %postpone, label %done
postpone:
  %flag = getelementptr i8, ptr %frame, i64 {Field.POSTPONED}
  %before = load i64, ptr %flag
  %after = add i64 %before, 1
  store i64 %after, ptr %flag
  ret double 0x7FF8000000000000
done:
  %result = extractvalue {{i1, double}} %both, 1"""
    else:
        body = f"""  %one = call preserve_mostcc {{double}} {callee}({", ".join(parameters)})
  %result = extractvalue {{double}} %one, 0"""
    scalar = f"""define internal preserve_mostcc double @{name}({", ".join(["i64 %address", *parameters])}) \
cold noinline nounwind willreturn "vector-function-abi-variant"="{variants}" {{
{body}
  ret double %result
}}
"""
    return [scalar, *(_variant(name, types, lanes) for lanes in _LANES)]


def keep_alive(names: Collection[str]) -> list[str]:
    """Otherwise LLVM would drop the variants, or change a signature, before the vectorizer sees them."""
    kept = [f"ptr @{name}{suffix}" for name in names for suffix in ("", *(f".{lanes}" for lanes in _LANES))]
    array = f"[{len(kept)} x ptr] [{', '.join(kept)}]"
    return [f'@llvm.compiler.used = appending global {array}, section "llvm.metadata"\n'] if kept else []


def _variant(name: str, types: Sequence[str], lanes: int) -> str:
    doubles, mask = f"<{lanes} x double>", f"<{lanes} x i1>"
    vectors = [f"<{lanes} x {type}> %xs{i}" for i, type in enumerate(types)]
    extractions = "".join(f"  %x{i} = extractelement {each}, i32 %lane\n" for i, each in enumerate(vectors))
    arguments = ", ".join(f"{type} %x{i}" for i, type in enumerate(types))
    parameters = ", ".join(["i64 %address", *vectors, f"{mask} %mask"])
    return f"""define internal {doubles} @{name}.{lanes}({parameters}) #0 {{
start:
  %bits = bitcast {mask} %mask to i{lanes}
  %all = zext i{lanes} %bits to i32
  br label %test
test:
  %left = phi i32 [%all, %start], [%others, %call]
  %results = phi {doubles} [zeroinitializer, %start], [%more, %call]
  %none = icmp eq i32 %left, 0
  br i1 %none, label %done, label %call
call:
  %lane = call i32 @llvm.cttz.i32(i32 %left, i1 true)
{extractions}  %result = call preserve_mostcc double @{name}(i64 %address, {arguments})
  %more = insertelement {doubles} %results, double %result, i32 %lane
  %below = sub i32 %left, 1
  %others = and i32 %left, %below
  br label %test
done:
  ret {doubles} %results
}}
"""
