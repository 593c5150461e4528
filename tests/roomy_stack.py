"""Runs each test with room on Python's stack, which saves about a seventh of the tests' time.

Python 3.11 keeps its frames in blocks of 16 KiB, and gives a block back to Linux as soon as it is empty. Deep below
pytest and Django, a loop often stands at a block's end, and then pays for a new block with each call that it makes.
"""

import pytest
from _pytest import runner


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_protocol(item, nextitem):
    return _in_a_large_block(item, nextitem)


def _in_a_large_block(item, nextitem):
    return runner.pytest_runtest_protocol(item, nextitem)


# A frame of just over 512 KiB gets a block of 1 MiB, and leaves the rest to those that it calls.
_in_a_large_block.__code__ = _in_a_large_block.__code__.replace(co_stacksize=2**16)
