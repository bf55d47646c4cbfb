"""`apfloat-opt`: its flags, its messages, and what it does to the output file."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from xdsl.passes import ModulePass
from xdsl.utils.exceptions import ShrinkException

from xdsl_apfloat.tools.optimizer import Optimizer

COMMAND = Path(sys.executable).parent / "apfloat-opt"
SQUARE = "func.func @square(%x: f64) -> f64 {\n  %y = arith.mulf %x, %x : f64\n  func.return %y : f64\n}\n"
INVALID = SQUARE.replace("-> f64", "-> f32")
UNREADABLE = SQUARE.replace("%x, %x", "%x %x")


@pytest.fixture
def kernel(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k.mlir").write_text(SQUARE)
    return Path("k.mlir")


@pytest.fixture
def with_pass(monkeypatch):
    """Registers a function of the module as the pass `other`."""

    def register(function):
        @dataclass(frozen=True)
        class Other(ModulePass):
            name = "other"

            def apply(self, ctx, op):
                function(op)

        monkeypatch.setattr(
            Optimizer, "register_all_passes", lambda it: it.register_pass("other", lambda: Other)
        )

    return register


def raising(error):
    def function(module):
        raise error

    return function


def pointed_at(message):
    """The rest of the quoted line, from the caret on."""
    _, line, caret, *_ = message.splitlines()
    return line[caret.index("^") :]


@pytest.mark.parametrize("arguments", [[], ["-"], ["-o", "-"], ["-f", "mlir"]])
def test_standard_streams(apfloat_opt, arguments):
    status, out, err = apfloat_opt(*arguments, stdin="\N{BYTE ORDER MARK}" + SQUARE.replace("\n", "\r\n"))
    assert (status, err) == (0, "")
    assert "%y = arith.mulf %x, %x : f64" in out


def test_a_mistake_on_standard_input_is_quoted(apfloat_opt):
    status, out, err = apfloat_opt(stdin=UNREADABLE)
    assert (status, out) == (1, "")
    assert err.startswith("<stdin>:2:22: error: ")
    assert pointed_at(err) == "%x : f64"
    assert apfloat_opt(stdin=b"\n\xff").err.startswith("<stdin>:2:1: error: this is not UTF-8")


@pytest.mark.parametrize(
    ("arguments", "message", "place"),
    [
        (["-p", "cse,apfloat-truncat"], "did you mean `apfloat-truncate`?", "apfloat-truncat"),
        (["-p", "cse,apfloat-truncate"], "needs the option `format`", "apfloat-truncate"),
        (["-p", "apfloat-truncate{formt=f16}"], "did you mean `format`?", "formt=f16}"),
        (["-p", "apfloat-truncate{mode=op format=e5}"], "unknown format 'e5'", "format=e5}"),
        (["-p", "apfloat-truncate{format=f16 mode=all}"], "'all'", "mode=all}"),
        (["-p", "apfloat-truncate{format=f16 rounding=up}"], "to_nearest_even", "rounding=up}"),
        (["-p", "apfloat-truncate{format=f16 flush=1}"], "takes true or false", "flush=1}"),
        (["-p", "apfloat-truncate{format=f16,f32}"], "takes one name", "format=f16,f32}"),
        (["-p", "apfloat-truncate{format=f16,mode=op}"], "write name{option=value other=value}", "=op}"),
        (["-p", "apfloat-lower,apfloat-lower{lowering=fast}"], "'fast'", "lowering=fast}"),
        (["-p", "cse;dce"], "unknown token", ";dce"),
        (["-t", "llvm-irr"], "llvm-ir", "llvm-irr"),
        (["-t", "mlir{=}"], "expected argument name", "=}"),
        (["-t", "mlir,llvm"], "name one target", "mlir,llvm"),
        (["-f", "fortran"], "invalid choice", "fortran"),
        (["--fast"], "unrecognized", "--fast"),
        (["-o", "missing/out.mlir"], "cannot write missing/out.mlir", "missing/out.mlir"),
        (["-o", "."], "Is a directory", "."),
    ],
)
def test_mistakes_in_the_arguments(apfloat_opt, kernel, arguments, message, place):
    status, out, err = apfloat_opt(kernel, *arguments)
    assert (status, out) == (1, "")
    assert message in err.splitlines()[0].partition(": error: ")[2]
    assert pointed_at(err) == place


def test_input_files(apfloat_opt, kernel):
    assert "error: cannot read gone.mlir: No such file" in apfloat_opt("gone.mlir").err
    kernel.rename("k.txt")
    assert "pass `-f mlir`" in apfloat_opt("k.txt").err
    assert "arith.mulf" in apfloat_opt("k.txt", "-f", "mlir").out


def test_diagnostics_flags_each_expect_their_own_kind(apfloat_opt):
    for text, flag, other in [
        (UNREADABLE, "--parsing-diagnostics", "--verify-diagnostics"),
        (INVALID, "--verify-diagnostics", "--parsing-diagnostics"),
    ]:
        expected, unexpected = apfloat_opt(flag, stdin=text), apfloat_opt(other, stdin=text)
        assert (expected.status, unexpected.status) == (0, 1)
        assert expected.out == unexpected.err != ""


def test_a_warning_is_one_located_message(apfloat_opt):
    line = '%c = apfloat.constant "500" : !apfloat.float<e4m3fn>'
    status, _, err = apfloat_opt(stdin=line)
    heading = "<stdin>:1:23: warning: the constant 500 becomes NaN in e4m3fn, whose largest value is 448.0"
    assert (status, err.splitlines()) == (0, [heading, line, " " * 22 + "^"])


def test_flags_of_xdsl_opt(apfloat_opt, kernel):
    assert '"arith.mulf"(%x, %x)' in apfloat_opt(kernel, "--print-op-generic").out
    assert 'loc("k.mlir":2:3)' in apfloat_opt(kernel, "--print-debuginfo").out
    assert apfloat_opt(kernel, "-p", "cse,dce", "--print-between-passes").out.count("IR after") == 1
    assert "Pass dce took" in apfloat_opt(kernel, "-p", "cse,dce", "--time-passes").out
    assert apfloat_opt("--allow-unregistered-dialect", stdin='"my.op"() : () -> ()').status == 0
    assert apfloat_opt("--version").out.startswith("apfloat-opt 0.")
    assert "builtin.module operation expected" in apfloat_opt(kernel, "--no-implicit-module").err
    assert "end of the input" in apfloat_opt("--no-implicit-module", stdin="module {} module {}").err


def test_disable_verify():
    # In a process of its own, since xDSL turns attribute verification off for good.
    done = subprocess.run([COMMAND, "--disable-verify"], input=INVALID, capture_output=True, text=True)
    assert (done.returncode, "-> f32" in done.stdout) == (0, True)


def test_shrink(apfloat_opt, kernel, with_pass):
    with_pass(raising(ShrinkException()))
    assert apfloat_opt(kernel, "--shrink", "-p", "other")[:2] == (0, "Success, can shrink\n")
    assert apfloat_opt(kernel, "--shrink").status == 1


def test_a_pass_of_others_that_fails_is_named(apfloat_opt, kernel, with_pass):
    with_pass(raising(NotImplementedError("No vectors")))
    assert apfloat_opt(kernel, "-p", "other").err.startswith(
        "<pipeline>:1:1: error: other cannot handle this input: no vectors"
    )
    with_pass(lambda module: list(module.walk())[-1].detach())
    err = apfloat_opt(kernel, "-p", "other").err
    assert err.startswith("k.mlir:2:3: error: a block of func.func must end with a terminator")
    assert "<pipeline>:1:1: note: the IR was valid before this pass" in err


def test_ctrl_c_is_quiet(apfloat_opt, kernel, with_pass):
    with_pass(raising(KeyboardInterrupt()))
    assert apfloat_opt(kernel, "-p", "other", "-o", "out.mlir") == (130, "", "")
    assert os.listdir() == ["k.mlir"]


def test_a_closed_pipe_is_quiet(kernel):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([COMMAND, kernel], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_failure_leaves_the_output_file_as_it_was(apfloat_opt, kernel):
    text = f"{SQUARE}// -----\n{INVALID}"
    for output in ("new.mlir", kernel):
        assert apfloat_opt("--split-input-file", "-o", output, stdin=text).err.startswith(
            "<stdin>:8:3: error"
        )
    assert (os.listdir(), kernel.read_text()) == (["k.mlir"], SQUARE)


def test_the_input_may_be_the_output_and_keeps_its_links_and_mode(apfloat_opt, kernel):
    kernel.chmod(0o640)
    Path("link.mlir").symlink_to(kernel)
    assert apfloat_opt(kernel, "-p", "apfloat-truncate{format=f16}", "-o", "link.mlir") == (0, "", "")
    assert "apfloat.mul" in kernel.read_text()
    assert (sorted(os.listdir()), kernel.stat().st_mode & 0o777) == (["k.mlir", "link.mlir"], 0o640)


def test_a_pipe_is_written_and_not_replaced(apfloat_opt, kernel):
    os.mkfifo("pipe")
    with open(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as reader:
        assert apfloat_opt(kernel, "-o", "pipe") == (0, "", "")
        assert "arith.mulf" in reader.read()
    assert Path("pipe").is_fifo()


def test_printed_locations_read_back(apfloat_opt, tmp_path):
    (path := tmp_path / "halve.py").write_text(
        "def halve(x: float):\n    while x > 1:\n        x = x / 3\n    return [x, x % 0.1]\n"
    )
    passes = "apfloat-truncate{format=e5m10},apfloat-lower,apfloat-inline"
    printed = apfloat_opt(path, "-p", passes, "--print-debuginfo").out
    assert "scf.while" in printed
    again = apfloat_opt("--print-debuginfo", stdin=printed)
    assert (again.status, again.err) == (0, "")
    assert again.out.count("halve.py") == printed.count("halve.py") > 0
