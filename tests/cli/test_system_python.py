"""The patterns that keep secrets in match the same under the system's Python, whose `re` may be older than ours."""

import pickle
import subprocess

import pytest

from parley_cli.view import patterns
from tests import needs
from tests.cli.redaction.test_redaction_scanner import SAMPLES, SCANNERS

pytestmark = needs.linux_only("a Python that came with the system")

SEARCH = """
import pickle, sys
patterns, texts = pickle.load(sys.stdin.buffer)
pickle.dump([[match.span() for match in each.finditer(text)] for each in patterns for text in texts], sys.stdout.buffer)
"""


def assert_same_matches(compiled, texts):
    python = needs.program("python3", path="/usr/bin")
    if subprocess.call([python, "-c", "import sys; sys.exit(sys.version_info < (3, 11))"]):
        pytest.skip(f"needs {python} to be 3.11 or later")
    theirs = subprocess.check_output([python, "-I", "-c", SEARCH], input=pickle.dumps((compiled, texts)))
    ours = [[match.span() for match in each.finditer(text)] for each in compiled for text in texts]
    assert sum(one != other for one, other in zip(pickle.loads(theirs), ours, strict=True)) == 0


def test_the_rules_of_redaction():
    assert_same_matches([rule.exact for scanner in SCANNERS for rule in scanner.rules], SAMPLES)


def test_spaces_at_the_end_of_a_line_of_gitignore():
    assert_same_matches([patterns._LINE], [b"secrets.txt  ", b"my secrets.txt ", b"kept\\  "])
