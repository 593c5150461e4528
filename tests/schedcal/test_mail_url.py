import pytest
from django.core.exceptions import ImproperlyConfigured

from schedcal.mail_url import mail_settings


@pytest.mark.parametrize(
    ("url", "port", "switch"),
    [
        ("smtp://mail.example.org", 25, None),
        (" SMTP+TLS://mail.example.org/ ", 587, "EMAIL_USE_TLS"),
        ("smtp+ssl://mail.example.org", 465, "EMAIL_USE_SSL"),
        ("smtps://mail.example.org", 465, "EMAIL_USE_SSL"),
        ("smtps://mail.example.org:587", 587, "EMAIL_USE_TLS"),
    ],
)
def test_each_scheme_has_its_usual_port_and_kind_of_tls(url, port, switch):
    config = mail_settings(url)
    assert (config["EMAIL_HOST"], config["EMAIL_PORT"]) == ("mail.example.org", port)
    assert [name for name in config if name.startswith("EMAIL_USE")] == ([switch] if switch else [])


@pytest.mark.parametrize(
    "url",
    [
        "mail.example.org:25",
        "smtp://",
        "smtp://night:s3cr3t#x@mail.example.org",
        "smtp://night:123/s3cr3t@mail.example.org",
        "smtp://night:123#s3cr3t@mail.example.org",
        "smtp://night:s3cr3tü@mail.example.org",
    ],
)
def test_a_url_that_cannot_work_is_refused_without_its_password(url):
    with pytest.raises(ImproperlyConfigured, match="EMAIL_URL") as raised:
        mail_settings(url)
    assert "s3cr3t" not in str(raised.value)
    assert raised.value.__context__ is None
