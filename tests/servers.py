"""What the throwaway servers of the tests have in common."""

import os
import pwd
import socket

import pytest

HOST = "127.0.0.1"


def free_port():
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return probe.getsockname()[1]


def require(found, absent):
    """Skips the test where a program was not found, or fails it there if CI is set."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(absent)


def hand_over(folder, user):
    """A database server refuses to run as root. Root gives `folder` to `user`, and gets `subprocess`'s arguments."""
    if os.geteuid() != 0:
        return {}
    account = pwd.getpwnam(user)
    os.chown(folder, account.pw_uid, account.pw_gid)
    return {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
