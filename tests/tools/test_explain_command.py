"""`apfloat explain`, and the three ways in which a report reads."""

import json
from html.parser import HTMLParser

import pytest

HOSTILE = "square = x * x  # </code><script>alert(1)</script> &lt; Größe"


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "<b>kernel.py"
    path.write_text(f"def kernel(x: float):\n    {HOSTILE}\n    return square + 1\n", "utf-8")
    return path


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_terminal_and_page(apfloat, file, tmp_path):
    outcome = apfloat(
        "explain", file, "kernel", "300.0", "--format", "e5m10", "--html", tmp_path / "page.html"
    )
    assert (outcome.status, outcome.err) == (0, "")
    assert "Line 2 loses the most, up to 11.0 of 11 bits: 1 overflow." in outcome.out
    assert f"2 |     {HOSTILE}\n" in outcome.out
    page = Page((tmp_path / "page.html").read_text("utf-8"))
    assert HOSTILE in page.text
    assert str(file) in page.text
    assert not page.tags & {"script", "b"}


def test_json_is_strict(apfloat, file):
    outcome = apfloat("explain", file, "kernel", "300.0", "--format", "e5m10", "--json")
    first, second = json.loads(outcome.out, parse_constant=pytest.fail)["lines"]
    assert (first["file"], first["line"], first["overflows"], first["error"]) == (str(file), 2, 1, "inf")
    assert (second["line"], second["overflows"], second["local_error"]) == (3, 0, 0)


def test_a_format_is_needed(apfloat, file):
    outcome = apfloat("explain", file, "kernel", "300.0")
    assert outcome.status != 0
    assert "--format e5m10" in outcome.err
