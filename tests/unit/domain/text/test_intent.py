import pytest

from issuelens.domain.plan.approval import approves
from issuelens.domain.text.intent import asks_for


@pytest.mark.parametrize(
    ("words", "name", "quotation", "asked"),
    [
        ("put ana on #5", "ana", "put ana on #5", True),
        ("Hm. **Ana** should  take this one.", "ana", "“ana should take this one”", True),
        ("Bitte an @ana geben", "ana", "an @ana geben", True),
        ("请把这个交给ana处理", "ana", "交给ana", True),
        ("no comment\nana takes it", "ana", "ana takes it", True),
        ("ponle la etiqueta `good first issue`", "good first issue", "la etiqueta good first issue", True),
        ("I have no time so ana takes it", "ana", "ana takes it", True),
        ("remove bo and assign ana", "ana", "assign ana", True),
        ("why not give it to ana", "ana", "give it to ana", True),
        ("don't assign bo and ana", "ana", "assign bo and ana", False),
        ("put ana on #5", "bo", "put ana on #5", False),
        ("put ana on #5", "bo", "put bo on #5", False),
        ("ana filed it; put someone on it", "ana", "put someone on it", False),
        ("put anastasia on it", "ana", "put ana", False),
        ("Don't put ana on it", "ana", "put ana on it", False),
        ("Assign ana/widgets#1", "ana", "Assign ana/widgets#1", False),
        ("Mail ana@example.com or bo@ana.example", "ana", "Mail ana@example.com or bo@ana.example", False),
        ("", "ana", "assign ana", False),
    ],
)
def test_a_quotation_must_be_the_maintainers_own_and_hold_the_name(words, name, quotation, asked):
    assert asks_for(words, name, quotation) == asked


@pytest.mark.parametrize(
    ("words", "asked"),
    [
        ("add lgtm", True),
        ("Label issue 1 as `LGTM`", True),
        ("Label https://github.com/a/b/issues/1 as lgtm", True),
        ("label a/b#1 bug, p1 and lgtm", True),
        ("Don't assign anyone, but add lgtm", True),
        ("lgtm, please triage", False),
        ("Triage it; the last one had lgtm", False),
        ("Add a label. The last one had lgtm", False),
        ("don't add lgtm", False),
        ("add bug but not lgtm", False),
        ("add lgtm-bot", False),
        ("Add something, lgtm is wrong here", False),
    ],
)
def test_only_a_plain_order_needs_no_quotation(words, asked):
    assert asks_for(words, "lgtm") == asked


@pytest.mark.parametrize(
    ("words", "quotation", "approved"),
    [
        ("I don't see any problems, approved", "approved", True),
        ("I don't see any problems, approved", "I don't see any problems, approved", True),
        ("Approved, I don't see any problems", "Approved, I don't see any problems", True),
        ("Approved, ping me if you get stuck", "Approved", True),
        ("Nice, but I don't see any tests", "Nice, but I don't see any tests", False),
        ("Approved, thanks!", "Approved, thanks!", True),
        ("Sieht gut aus, genehmigt.", "genehmigt", True),
        ("这个方案批准了。", "批准了", True),
        ("Thanks.", "Thanks.", False),
        ("Thank you for the plan, @issuelens", "Thank you for the plan", False),
        ("Thanks.", "approved", False),
        ("Not approved, thanks", "approved", False),
        ("Approved, if the tests pass", "Approved", False),
        ("批准了吗？", "批准了", False),
    ],
)
def test_an_approval_is_quoted_and_is_more_than_thanks(words, quotation, approved):
    assert approves(words, quotation) == approved
