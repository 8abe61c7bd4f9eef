import pytest
from hypothesis import given
from hypothesis import strategies as st

from issuelens.domain.text.redaction import redact
from issuelens.domain.text.streaming import WITHDRAWN, Deltas, safe_beginning

OURS = ["correct horse battery", "pässwörd-秘密-1234", "line one\nline two"]
SECRETS = [
    *OURS,
    "ghp_" + "Ab1" * 12,
    "gh\u200bp_Ab1\u200b" + "Ab1" * 11,
    "correct \u200bhorse battery",
    "AKIA" + "Q" * 16,
    "https://x.test/run?sig=" + "Z9" * 12,
    "eyJ" + ".".join(["abcdEFGH1"] * 3),
    "-----BEGIN RSA PRIVATE KEY-----\n" + "MIIE" * 16 + "\n" + "Qk" * 32 + "\n-----END RSA PRIVATE KEY-----",
]
texts = st.lists(st.sampled_from([*SECRETS, " ", "\n", "word", "答案", "correct ", "`", "é"]), max_size=6).map("".join)


def streamed(text):
    deltas = Deltas()
    pieces = [deltas.towards(safe_beginning(text[:end], OURS)) for end in range(len(text) + 1)]
    return "".join(pieces), deltas


@given(texts)
def test_wherever_a_text_is_split_what_is_shown_is_the_start_of_its_redacted_form(text):
    assert redact(text, OURS).strip().startswith(streamed(text)[0])


@pytest.mark.parametrize("secret", SECRETS[:-1])
def test_the_words_around_a_secret_still_stream(secret):
    assert streamed(f"Use {secret} and then stop")[0] == redact(f"Use {secret} and then", OURS)


def test_a_script_without_spaces_streams():
    assert streamed("这是答案")[0] == "这是答案"


@pytest.mark.parametrize("rest", ["![a](https://x.test/?q)", "!\u200b[a](b)", "<IMG src=x>", "ghp_A<think>a b</think>"])
def test_an_image_or_reasoning_waits_for_the_whole_answer(rest):
    assert streamed(f"See {rest} and more")[0] == "See"


def test_a_repeated_call_withdraws_nothing_until_it_differs():
    deltas = Deltas()
    pieces = [deltas.towards(each) for each in ("One", "One two", "One", "One two three", "Other")]
    assert pieces == ["One", " two", "", " three", f"{WITHDRAWN}Other"]


def test_an_open_code_block_that_was_withdrawn_cannot_set_an_image_free():
    _, deltas = streamed("```\ncode and ")
    assert "![" not in deltas.ending_in("```\n![a](https://x.test/?q)\n```")
