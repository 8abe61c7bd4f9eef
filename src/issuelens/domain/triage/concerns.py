"""Reports that must not be discussed in public: a vulnerability, a pasted secret, or spam.

A model can raise any of these. Code raises the plain cases itself, so that neither a missing model nor a misled one
publishes an analysis. A false alarm only makes the triage wait for a maintainer.
"""

import re
from typing import Literal

from issuelens.domain.text.redaction import secrets_in
from issuelens.domain.tracker.issues import Issue, is_known_maintainer
from issuelens.domain.triage.customs import Customs

Concern = Literal["vulnerability", "secret", "spam"]

NOTICES: dict[Concern, str] = {
    "vulnerability": "This may be a public report of a vulnerability. Consider moving it to a private advisory.",
    "secret": "This report seems to hold a secret, such as a token. It should be revoked: an edit leaves it on record.",
    "spam": "This looks like spam. Consider closing or deleting it.",
}
"""For maintainers. A job's summary can be public, so these give no details."""
REPLIES: dict[Concern, str] = {
    "vulnerability": "Thank you. Please add no more details here, and follow this repository's security policy.",
    "secret": "Please check this report for credentials, and revoke any that you find. Editing them out is not enough.",
    "spam": "This does not seem to be about this project. If it is, please describe the problem.",
}
"""For the reporter, if a maintainer approves."""

_ATTACK = re.compile(
    r"\b(?:(?:remote|arbitrary) (?:code|command) execution|rce|xss|ssrf|xxe|idor|redos|cross.site scripting"
    r"|(?:sql|command|shell|template|header) injection|(?:path|directory) traversal|zip.slip|prototype pollution"
    r"|privilege escalation|(?:auth\w*|login|sandbox) (?:bypass|escape)|bypass(?:es|ing)? (?:the )?auth\w*"
    r"|account takeover|arbitrary file (?:read|write)|(?:execute|run) arbitrary|open redirect"
    r"|security (?:vulnerability|hole|flaw|issue|bug))\b",
    re.I,
)
_THREAT = re.compile(r"\b(?:vulnerab|exploit|attacker|malicious|unauthenticated|cve-\d|cwe-\d|cvss|poc\b)", re.I)
_CERTAIN = re.compile(
    r"\ban? (?:\w+ ){0,2}attacker (?:\w+ ){0,6}(?:can|could|may)\b|\ballows? (?:\w+ ){0,3}attacker"
    r"|\bthis is a (?:\w+ )?security (?:vulnerability|hole|flaw|issue|bug|problem|risk)",
    re.I,
)
_TITLE = re.compile(
    r"\bvuln[eé]rab(?!ilities)|\bexploitable|^\W*security\s*[\]:]|漏洞|脆弱性|уязвимост|sicherheitslücke", re.I
)
_ALREADY_PUBLIC = re.compile(r"\b(?:cve-\d|ghsa-)|^\W*(?:upgrade|bump) |^\W*update \S+ (?:\S+ )?to v?\d", re.I)
_PITCH = re.compile(
    r"\b(?:casinos?|betting|jackpot|viagra|escorts?|porn|payday|loans?|helpline|toll.free|customer (?:care|service)"
    r"|(?:support|contact|phone) number|airlines?|promo code|coupons?|discounts?|giveaway|cheap|best prices?|buy"
    r"|followers|backlinks|(?:call|order|join|visit|click) (?:us|now|here|today)|limited (?:time )?offer|bonus"
    r"|(?:earn|make) money|free (?:robux|money|spins|download)|full ?movie|free streaming|watch online"
    r"|recover\w* (?:\w+ ){0,2}(?:funds|crypto))\b",
    re.I,
)
_CONTACT = re.compile(
    r"https?://(?!(?:[\w-]+\.)*github)|\bwww\.|\bt\.me/|whatsapp|telegram|\d{3}\W{1,3}\d{3}\W{1,3}\d{4}", re.I
)
_PASSWORD_IN_ADDRESS = re.compile(
    r"://[^\s:/@]{1,80}:(?=[^\s@]{0,80}?\d)([^\s:/@$<{]{8,80})@(?![\w.-]{0,80}(?:example|local)|127\.)[\w-]+\.\w"
)
_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_READ = 20_000


def concern_about(issue: Issue, customs: Customs) -> Concern | None:
    if any(map(_looks_real, [*secrets_in(issue.text), *_PASSWORD_IN_ADDRESS.findall(issue.text)])):
        return "secret"
    # A form's boxes ("This is not a security issue") and a tool's output ("3 vulnerabilities") are not the reporter's.
    typed = customs.typed_in(issue)[:_READ]
    words = re.sub(r"^[-*] \[[xX]\] .*", "", _CODE.sub("", typed), flags=re.MULTILINE)
    in_title = _ATTACK.search(issue.title) or _TITLE.search(issue.title)
    in_body = _CERTAIN.search(words) or (_ATTACK.search(words) and _THREAT.search(_ATTACK.sub("", words)))
    if (in_title or in_body) and not _ALREADY_PUBLIC.search(issue.title):
        return "vulnerability"
    pitches = {each.lower() for each in _PITCH.findall(words)}
    is_advert = len(pitches) >= (2 if _PITCH.search(issue.title) else 3) and _CONTACT.search(words)
    return (
        "spam"
        if is_advert and "```" not in typed and not is_known_maintainer(issue.author, issue.association)
        else None
    )


def _looks_real(secret: str) -> bool:
    """People write `ghp_xxxxxxxx`, or copy a key from a manual, to show where theirs was."""
    return not re.search(r"x{8}|\*{4}|example|your|redacted|passw", secret[:60], re.I)
