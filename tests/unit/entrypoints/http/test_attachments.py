import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from issuelens.domain.errors import InvalidInput, LimitExceeded
from issuelens.entrypoints.http.attachments import MEGABYTE, Encoded, decoded


def of_size(size):
    return Encoded("a.bin", "image/png", base64.b64encode(bytes(size)).decode())


@given(st.binary(min_size=1, max_size=300), st.sampled_from([base64.b64encode, base64.encodebytes]))
def test_any_bytes_arrive_unchanged(data, encode):
    assert decoded([Encoded("a", "text/plain", encode(data).decode())])[0].data == data


@given(st.text(max_size=20))
def test_any_text_is_base64_or_is_refused(text):
    try:
        [attachment] = decoded([Encoded("a", "text/plain", text)])
    except InvalidInput:
        return
    assert attachment.data == base64.b64decode(text)


def test_the_limits_are_exact():
    twenty = of_size(20 * MEGABYTE)

    assert len(decoded([twenty])[0].data) == 20 * MEGABYTE
    with pytest.raises(LimitExceeded, match=r"a\.bin is larger than 20 MB"):
        decoded([of_size(20 * MEGABYTE + 1)])
    with pytest.raises(LimitExceeded, match="50 MB together"):
        decoded([twenty, twenty, of_size(10 * MEGABYTE + 1)])


@pytest.mark.parametrize(
    ("sent_as", "data", "taken_as"),
    [
        ("application/octet-stream", "Fehler: ungültig".encode("cp1252"), "text/plain"),
        ("application/octet-stream", "Error".encode("utf-16"), "text/plain"),
        ("video/mp2t", b"let typescript = 1", "text/plain"),
        ("application/zip", b"PK\3\4\0", "application/zip"),
        ("application/pdf", b"%PDF-1.7", "application/pdf"),
    ],
)
def test_text_is_recognised_under_any_type(sent_as, data, taken_as):
    assert decoded([Encoded("a", sent_as, base64.b64encode(data).decode())])[0].media_type == taken_as
