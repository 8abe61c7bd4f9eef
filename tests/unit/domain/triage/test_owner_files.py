import pytest

from issuelens.domain.triage.owner_files import parse_area_owners

FIELDS = "Keywords: {keyword}\nPaths: {keyword}/**/*.py, docs/{keyword}/**\nOwners: @{owner}\n"
BULLETS = "- **Keywords**: {keyword}\n- **Paths:** {keyword}/**/*.py, docs/{keyword}/**\n- **Owners**: {owner}\n"
ROW = "| {name} | {keyword} | {keyword}/**/*.py<br>`docs/{keyword}/**` | [Someone](https://github.com/{owner}) |"


@pytest.mark.parametrize(
    ("head", "area"),
    [
        ("# Owners\n\nAsk @cy about this file.\n\n", "## {name}\n" + BULLETS),
        ("", "**{name}**\n" + FIELDS),
        ("", "**{name}**\n" + BULLETS),
        ("", "__{name}:__\n\n" + BULLETS),
        ("", "<u>{name}</u>\n" + FIELDS),
        ("", "{name}\n-----\n" + FIELDS),
        ("", "{name}\n=====\n" + BULLETS),
        ("", "{name}\n" + FIELDS),
        ("", "## {name}\n" + FIELDS + "---"),
        ("", "- {name}\n" + "".join(f"  {line}\n" for line in BULLETS.splitlines())),
        (
            "",
            "## {name}\n### Keywords\n{keyword}\n### Paths\n- {keyword}/**/*.py"
            "\n- docs/{keyword}/**\n### Owners\n- `{owner}`\n",
        ),
        ("| Area | Keywords | Paths | Owner(s) |\n|-|-|-|-|\n", ROW),
    ],
)
def test_every_layout_gives_the_same_areas(head, area):
    wanted = [("Audio", "sound", "ana"), ("Video", "screen", "bo")]
    text = head + "\n".join(area.format(name=name, keyword=keyword, owner=owner) for name, keyword, owner in wanted)

    for saved in (text, "\ufeff" + text.replace("\n", "\r\n")):
        found = parse_area_owners(saved)
        assert [(each.name, each.keywords, each.paths, each.owners) for each in found.areas] == [
            (name, [keyword], [f"{keyword}/**/*.py", f"docs/{keyword}/**"], [owner]) for name, keyword, owner in wanted
        ]
        assert not found.problems


@pytest.mark.parametrize(
    "text",
    [
        "| Area | Lead | Owners |\n|-|-|-|\n| area-audio | @lead | @ana |\n| area-video | @lead | @bo |",
        "- Audio: @ana\n- Video: @bo",
        "## Audio\n- @ana\n## Video\n- @bo",
    ],
)
def test_an_area_with_no_keywords_goes_by_its_name(text):
    assert parse_area_owners(text).owners_of("No audio at all", [])[0].login == "ana"


@pytest.mark.parametrize(
    "owners",
    [
        "~~@ana~~, @bo",
        "<del>@ana</del> @bo",
        "@ana - away until March, @bo",
        "@ana, on leave; bo",
        "ana (OOO, back soon) and bo",
        "\n  - @ana: on parental leave\n  - @bo",
        "@acme/audio, TBD, **bo**",
        "@ana, @bo\n\n## Away\n- @ana",
    ],
)
def test_who_is_there(owners):
    found = parse_area_owners(f"## Audio\n- Keywords: sound\n- Owners: {owners}")

    assert [login for login in found.areas[0].owners if login not in found.away] == ["bo"]


def test_a_catch_all_and_a_wider_folder_yield_to_the_area():
    found = parse_area_owners(
        "## All\nPaths: **/*\nOwners: @a\n## Src\nPaths: src/**\nOwners: @b\n## UI\nPaths: src/ui/**\nOwners: @c"
    )

    assert [[each.login for each in found.owners_of("", [path])] for path in ("src/ui/x.py", "x.py")] == [["c"], []]


def test_what_cannot_be_read_is_reported_and_assigns_nobody():
    found = parse_area_owners(
        "## Audio\n- Keywords: sound\n- Owners: Ana Lima\n## Video\n- Keywords: screen\n\n"
        "| Bereich | Wer |\n|-|-|\n| a | @bo |"
    )

    assert found.owners_of("sound", []) == found.owners_of("screen", []) == []
    assert found.problems == [
        'line 3: "Ana Lima" is not a login; write it as @login',
        "line 4: Video has no Owners line",
        "line 7: the table has no column called Owners",
    ]


def test_a_misspelt_field_is_reported_and_a_pasted_space_is_a_space():
    found = parse_area_owners("## Audio\n- Keywrds: sound\n-\xa0Owners:\xa0@ana")

    assert (found.areas[0].owners, found.problems) == (["ana"], ['line 2: "Keywrds" is not a field; write "keywords"'])


@pytest.mark.parametrize(
    "entry",
    ["formerly @ana", "Previously @ana", "@ana (bis März abwesend)", "@ana (weg tot 1-3)", "@ana 三月まで休暇中"],
)
def test_a_remark_that_is_not_understood_is_reported_and_assigns_nobody(entry):
    found = parse_area_owners(f"## Audio\n- Keywords: sound\n- Owners: {entry}, @bo")

    assert (found.areas[0].owners, len(found.problems)) == (["bo"], 1)


@pytest.mark.parametrize(
    "entry", ["Ana López (@ana)", "@ana (Ana López)", "@ana (田中)", "lead: @ana", "@ana - the mixer", "Ana Lopez @ana"]
)
def test_a_name_or_a_role_beside_a_login_changes_nothing(entry):
    found = parse_area_owners(f"## Audio\n- Keywords: sound\n- Owners: {entry}")

    assert (found.areas[0].owners, found.problems) == (["ana"], [])


@pytest.mark.parametrize(
    ("field", "words"),
    [
        ("Keywords: token, login.", "The login fails"),
        ("Keywords: “login”, “token”", "The login fails"),
        ("Keywords: can\u2019t log in", "I can't log in"),
        ("Keywords: can't log in", "I can\u2019t log in"),
        ("Keywords: cafe\u0301", "The caf\xe9 page"),
        ("Keywords: sign on", "Single sign\xa0on"),
        ("Paths: ./src/auth/", ""),
        ("Paths: `src\\auth\\`", ""),
        ("Paths: docs/, src/auth/.", ""),
    ],
)
def test_an_area_is_found_however_its_keywords_and_paths_were_typed(field, words):
    areas = parse_area_owners(f"## Accounts\n- {field}\n- Owners: @ana")
    assert [each.login for each in areas.owners_of(words, ["src/auth/token.py"])] == ["ana"]
