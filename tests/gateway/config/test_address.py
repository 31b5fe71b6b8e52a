import pytest

from gateway.config.address import local_url


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("0.0.0.0", "http://127.0.0.1:8790"),
        ("::", "http://[::1]:8790"),
        ("2001:db8::7", "http://[2001:db8::7]:8790"),
        ("gateway.example", "http://gateway.example:8790"),
    ],
)
def test_a_link_names_an_address_that_can_be_connected_to(host, url):
    assert local_url(host, 8790) == url
