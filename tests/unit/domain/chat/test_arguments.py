import pytest
from hypothesis import given
from hypothesis import strategies as st

from issuelens.domain.chat.commands import parse_command


@pytest.mark.parametrize(
    ("text", "name", "names", "issue"),
    [
        ('@issuelens label bug "good first issue"', "label", ("bug", "good first issue"), ""),
        ("@issuelens label “os: windows”, `won't fix` and v1.2.", "label", ("os: windows", "won't fix", "v1.2"), ""),
        ("Thanks!\r\n**@issuelens label area/auth**\r\nMore later", "label", ("area/auth",), ""),
        ("@issuelens label bug, since it is a crash", "label", ("bug",), ""),
        ("@issuelens label bug (it crashes)", "label", ("bug",), ""),
        ("@issuelens label later. See #5", "label", ("later",), ""),
        ("@issuelens unlabel bug from acme/widgets#2 please", "unlabel", ("bug",), "acme/widgets#2"),
        ("@issuelens assign acme/widgets#2 @ana", "assign", ("@ana",), "acme/widgets#2"),
        ("@issuelens duplicate of #7, same trace", "duplicate", ("#7",), ""),
        ("@issuelens duplicate acme/widgets#9 #7", "duplicate", ("#7",), "acme/widgets#9"),
        ("@issuelens duplicate #7 on acme/widgets#9", "duplicate", ("#7",), "acme/widgets#9"),
        ("@issuelens duplicate #9 of acme/widgets#7", "duplicate", ("acme/widgets#7",), "#9"),
        ("@issuelens duplicate https://github.com/a/b/issues/7", "duplicate", ("https://github.com/a/b/issues/7",), ""),
        ("@issuelens duplicates acme/widgets#9", "duplicates", (), "acme/widgets#9"),
        ("LGTM, @issuelens apply, thanks", "apply", (), ""),
        ("@issuelens triage and label it bug", "triage", (), "and"),
    ],
)
def test_what_follows_a_command(text, name, names, issue):
    command = parse_command(text)
    assert (command.name, command.names, command.next_word) == (name, names, issue)


@pytest.mark.parametrize(
    "text",
    [
        "@issuelens label this as a bug",
        "@issuelens assign acme/widgets#2 to whoever owns it",
        "@issuelens help me understand the crash",
        "@issuelens label bug, if it reproduces",
        "@issuelens undo later",
        "@issuelens apply the same fix",
        "@issuelens label is broken",
        "Don't run @issuelens undo",
        "You could write @issuelens label bug",
        "Vielleicht @issuelens apply",
        "> @issuelens label bug",
        "`@issuelens duplicate #7`",
        "@issuelens labels bug",
    ],
)
def test_a_sentence_or_a_quotation_is_no_plain_command(text):
    assert parse_command(text) is None


@given(st.lists(st.from_regex(r"[a-z]([a-z :/.,;-]{0,12}[a-z])?", fullmatch=True), min_size=1, max_size=4))
def test_a_quoted_name_is_taken_as_it_stands(names):
    assert parse_command("@issuelens label " + " ".join(f'"{each}"' for each in names)).names == tuple(names)
