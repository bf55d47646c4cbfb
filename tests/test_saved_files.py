"""A source of any kind, saved on another system, gives the same results and the same errors."""

import pytest

# For each kind: its comment mark, a function with a decimal literal, and a word whose loss is a mistake.
SOURCES = {
    "mlir": (
        "//",
        "func.func @f(%x: f64) -> f64 {\n  %c = arith.constant 0.1 : f64\n  %y = arith.mulf %x, %c : f64\n"
        "  return %y : f64\n}\n",
        "%y = ",
    ),
    "py": (
        "#",
        'def f(größe: float):\n    """Two\n    lines."""\n    return größe * \\\n        0.1\n',
        "* ",
    ),
    "fpcore": (";", '(FPCore f (x)\n  :description "two\nlines, größe"\n  (* x\n     0.1))\n', "* "),
    "spvasm": (
        ";",
        'OpDecorate %f LinkageAttributes "f" Export\n%t = OpTypeFloat 64\n%c = OpConstant %t 0.1\n'
        "%f = OpFunction %t None %type\n%x = OpFunctionParameter %t\n%entry = OpLabel\n"
        "%y = OpFMul %t %x %c\nOpReturnValue %y\nOpFunctionEnd\n",
        "%t %x ",
    ),
}


@pytest.mark.parametrize("kind", SOURCES)
@pytest.mark.parametrize("ending", ["\r\n", "\r"], ids=["crlf", "cr"])
def test_a_file_reads_like_a_clean_one(kind, ending, apfloat, apfloat_opt, tmp_path):
    mark, source, needed = SOURCES[kind]
    (folder := tmp_path / "my größe").mkdir()
    clean, saved = tmp_path / f"clean.{kind}", folder / f"my file.{kind.upper()}"

    def outcomes(path, data):
        path.write_bytes(data)
        ran = apfloat("run", path, "f", 3, "--engine", "interpreter")
        piped = apfloat_opt("-f", kind, stdin=data)
        return ran.out, ran.err.replace(str(path), ""), apfloat_opt(path).out, piped

    for text in (source, source.replace(needed, "")):
        wanted = outcomes(clean, f"{mark}\n{text}".encode())
        assert wanted[0] == ("0.30000000000000004\n" if text == source else "")
        assert (
            outcomes(saved, f"{mark} größe ≤ 1\n{text}".replace("\n", ending).encode("utf-8-sig")) == wanted
        )
