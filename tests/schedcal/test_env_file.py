import os
from unittest import mock

import pytest
from django.core.exceptions import ImproperlyConfigured

from schedcal import env_file


@pytest.mark.parametrize(
    ("typed", "value"),
    [
        ("A = off", "off"),
        ("  A=off ", "off"),
        ("\ufeffA=off\r\n", "off"),
        ("# test system\n\nexport A=off  # until May", "off"),
        ('A="off" # until May', "off"),
        ("A=on\nA=off", "off"),
        ("A=", ""),
        (r"A=p#ß$HOME${HOME}\n=", r"p#ß$HOME${HOME}\n="),
        ("A='a #b'", "a #b"),
    ],
)
def test_a_line_is_read_as_it_was_meant(tmp_path, typed, value):
    (tmp_path / ".env").write_bytes(typed.encode())
    assert env_file.read(tmp_path / ".env") == {"A": value}


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        (b"A: hunter2", "Line 3 of"),
        (b"hunter2", "Line 3 of"),
        (b'A="hunter2', "Line 3 of"),
        (b"A=\xf6", "not UTF-8"),
        (b"A\0=\0", "not UTF-8"),
    ],
)
def test_a_line_that_is_no_setting_is_refused_and_not_quoted(tmp_path, typed, cause):
    (tmp_path / ".env").write_bytes(b"B=1\n\n" + typed + b"\nC=1\n")
    with pytest.raises(ImproperlyConfigured, match=cause) as refusal:
        env_file.read(tmp_path / ".env")
    assert "hunter2" not in str(refusal.value).replace(str(tmp_path), "")


def test_the_environment_goes_first_and_the_file_cannot_move_its_folder(tmp_path):
    (tmp_path / ".env").write_text("A=file\nB=file\nSCHEDCAL_HOME=/elsewhere\n")
    with mock.patch.dict(os.environ, {"A": "environment"}, clear=True):
        env_file.load(tmp_path / ".env")
        assert dict(os.environ) == {"A": "environment", "B": "file"}
