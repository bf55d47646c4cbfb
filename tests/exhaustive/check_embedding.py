"""The test of a host's process, on inputs that take longer to compile."""

from embedding.test_process import check_two_runs


def test_larger_inputs():
    check_two_runs("slow")
