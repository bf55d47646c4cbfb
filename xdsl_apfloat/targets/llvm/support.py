"""Functions that generated code calls, as LLVM IR. A module gets only those that it uses."""

ATTRIBUTES = "attributes #0 = { nounwind }\n"
WIDE_ATTRIBUTES = 'attributes #0 = { nounwind "prefer-vector-width"="512" }\n'
LARGE = "; Too large for the SLP vectorizer.\n"
COMPILER_RUNTIME_SYMBOLS = ("__udivti3", "__umodti3")

# The blocks of a call are chained, so that a failure leaks none and a wrong `dealloc` is noticed.
ALLOCATE = """\
declare noalias ptr @calloc(i64, i64)

define internal ptr @support.allocate(ptr %list, i64 %size, i64 %alignment) #0 {
  %overhead = add i64 %alignment, 16
  %total = add i64 %size, %overhead
  %block = call ptr @calloc(i64 %total, i64 1)
  %failed = icmp eq ptr %block, null
  br i1 %failed, label %none, label %link
none:
  ret ptr null
link:
  %next = load ptr, ptr %list
  store ptr %next, ptr %block
  %size.field = getelementptr inbounds i8, ptr %block, i64 8
  store i64 %total, ptr %size.field
  store ptr %block, ptr %list
  %last = add i64 %alignment, 15
  %unaligned = getelementptr inbounds i8, ptr %block, i64 %last
  %mask = sub i64 0, %alignment
  %data = call ptr @llvm.ptrmask.p0.i64(ptr %unaligned, i64 %mask)
  ret ptr %data
}
"""

DECLARE_FREE = "declare void @free(ptr)\n"

FREE = """\
define internal i1 @support.free(ptr %list, ptr %pointer) noinline #0 {
start:
  %address = ptrtoint ptr %pointer to i64
  br label %search
search:
  %link = phi ptr [%list, %start], [%block, %test]
  %block = load ptr, ptr %link
  %ended = icmp eq ptr %block, null
  br i1 %ended, label %missing, label %test
test:
  %first = ptrtoint ptr %block to i64
  %distance = sub i64 %address, %first
  %size.field = getelementptr inbounds i8, ptr %block, i64 8
  %size = load i64, ptr %size.field
  %inside = icmp ult i64 %distance, %size
  br i1 %inside, label %found, label %search
found:
  %next = load ptr, ptr %block
  store ptr %next, ptr %link
  call void @free(ptr %block)
  ret i1 true
missing:
  ret i1 false
}
"""

RELEASE = """\
define internal void @support.release(ptr %list, ptr %mark) noinline #0 {
  br label %test
test:
  %block = load ptr, ptr %list
  %ended = icmp eq ptr %block, %mark
  br i1 %ended, label %done, label %drop
drop:
  %next = load ptr, ptr %block
  store ptr %next, ptr %list
  call void @free(ptr %block)
  br label %test
done:
  ret void
}
"""


def division(width: int) -> str:
    """The unsigned quotient and remainder past 64 bits, for which LLVM calls compiler-rt or goes bit by bit.

    Each round divides the top 64 bits of the rest by the top 32 of the divisor, rounded up. That never
    overshoots, and takes about 30 bits off the rest. Once the rest fits in 64 bits the round is exact.
    """
    wide = f"i{width}"
    return f"""\
define internal {{{wide}, {wide}}} @support.divide.{wide}({wide} %dividend, {wide} %divisor) #0 {{
start:
  %divisor.zeros = call {wide} @llvm.ctlz.{wide}({wide} %divisor, i1 false)
  %divisor.spare = trunc {wide} %divisor.zeros to i32
  %divisor.excess = call i32 @llvm.usub.sat.i32(i32 {width - 32}, i32 %divisor.spare)
  %divisor.shift = zext i32 %divisor.excess to {wide}
  %divisor.shifted = lshr {wide} %divisor, %divisor.shift
  %divisor.floor = trunc {wide} %divisor.shifted to i64
  %divisor.is.cut = icmp ne i32 %divisor.excess, 0
  %divisor.carry = zext i1 %divisor.is.cut to i64
  %divisor.top = add i64 %divisor.floor, %divisor.carry
  %divisor.low = trunc {wide} %divisor to i64
  br label %test
test:
  %quotient = phi {wide} [0, %start], [%quotient.next, %round]
  %rest = phi {wide} [%dividend, %start], [%rest.next, %round]
  %finished = icmp ult {wide} %rest, %divisor
  br i1 %finished, label %done, label %round
round:
  %rest.zeros = call {wide} @llvm.ctlz.{wide}({wide} %rest, i1 false)
  %rest.spare = trunc {wide} %rest.zeros to i32
  %rest.excess = call i32 @llvm.usub.sat.i32(i32 {width - 64}, i32 %rest.spare)
  %rest.shift = zext i32 %rest.excess to {wide}
  %rest.shifted = lshr {wide} %rest, %rest.shift
  %rest.top = trunc {wide} %rest.shifted to i64
  %is.exact = icmp eq i32 %rest.excess, 0
  %by = select i1 %is.exact, i64 %divisor.low, i64 %divisor.top
  %scale = select i1 %is.exact, i32 0, i32 %divisor.excess
  %estimate = udiv i64 %rest.top, %by
  %down = call i32 @llvm.usub.sat.i32(i32 %scale, i32 %rest.excess)
  %up = call i32 @llvm.usub.sat.i32(i32 %rest.excess, i32 %scale)
  %down.shift = zext i32 %down to i64
  %up.shift = zext i32 %up to {wide}
  %lowered = lshr i64 %estimate, %down.shift
  %digit.low = call i64 @llvm.umax.i64(i64 %lowered, i64 1)
  %digit = zext i64 %digit.low to {wide}
  %product = mul {wide} %divisor, %digit
  %taken = shl {wide} %product, %up.shift
  %gained = shl {wide} %digit, %up.shift
  %rest.next = sub {wide} %rest, %taken
  %quotient.next = add {wide} %quotient, %gained
  br label %test
done:
  %half = insertvalue {{{wide}, {wide}}} poison, {wide} %quotient, 0
  %both = insertvalue {{{wide}, {wide}}} %half, {wide} %rest, 1
  ret {{{wide}, {wide}}} %both
}}
"""


def compiler_runtime() -> str:
    """A module with the helpers for divisions that the optimizer makes itself, to count an i128 loop."""
    helpers = [
        f"""\
define i128 @{name}(i128 %dividend, i128 %divisor) #0 {{
  %both = call {{i128, i128}} @support.divide.i128(i128 %dividend, i128 %divisor)
  %result = extractvalue {{i128, i128}} %both, {position}
  ret i128 %result
}}
"""
        for position, name in enumerate(COMPILER_RUNTIME_SYMBOLS)
    ]
    return "\n".join([division(128), *helpers, ATTRIBUTES])
