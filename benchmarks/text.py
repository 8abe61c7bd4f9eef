"""Looks for a text of 64 KiB that makes a parser slow or large, or crashes it. Times are processor time.

Each parser gets texts that are known to trouble Markdown libraries, and seeded ones that repeat a few marks. Each
regular expression in the core, found by reading the source, gets texts that repeat pieces of its pattern.
"""

import ast
import importlib
import random
import re
import signal
import sys
import time
import tracemalloc
from contextlib import suppress
from pathlib import Path
from re import _parser

from msgspec.structs import replace

import issuelens
from issuelens.adapters.history.text import document_of
from issuelens.application.writers.messages import email_html
from issuelens.domain.chat.commands import parse_command
from issuelens.domain.clock import now
from issuelens.domain.errors import IssueLensError
from issuelens.domain.follow_up.forms import Field, Form, parse_form, unanswered_fields
from issuelens.domain.history.threads import claims_to_fix, sentences_of
from issuelens.domain.plan.source import absent_paths
from issuelens.domain.policy import MAX_CONFIG_BYTES, parse_config
from issuelens.domain.policy.rule import Rule
from issuelens.domain.refs import issues_named_in, repositories_named_in
from issuelens.domain.rules.matching import Facts
from issuelens.domain.search.query import Query
from issuelens.domain.search.words import Searchable
from issuelens.domain.text.addresses import addresses_in
from issuelens.domain.text.citations import issues_cited_in
from issuelens.domain.text.images import image_urls
from issuelens.domain.text.intent import asks_for
from issuelens.domain.text.markdown import links, parse, prose
from issuelens.domain.text.paths import paths_named_in
from issuelens.domain.text.redaction import redact
from issuelens.domain.text.restraint import kinds_allowed
from issuelens.domain.text.sanitiser import sanitise
from issuelens.domain.text.signatures import crash_in, specific_errors
from issuelens.domain.text.traces import traces_in
from issuelens.domain.tracker.issues import Issue
from issuelens.domain.triage.owner_files import parse_area_owners
from issuelens.domain.triage.owners import code_owners_of
from issuelens.domain.triage.subject import files_in, words_in
from issuelens.domain.triage.workflows import labels_listened_for
from issuelens.domain.wiki.pages import why_read_only
from issuelens.domain.wiki.safety import adds_live_markup, safe_page
from issuelens.domain.wiki.search import excerpt
from issuelens.entrypoints.http.pages.markup import markdown, without_comments

SIZE = 64 * 1024
SLOW = 0.2
HOME = "acme/widgets"
ISSUE = Issue(repository=HOME, number=1, title="Fails", created_at=now(), updated_at=now())
FORM = Form("Bug", (Field("a", required=True), Field("Version", required=True)))
RULES = [Rule(field=each, matches="*a*b*c", label="a") for each in ("title", "body", "path", "a")]


def on_issue(read):
    return lambda text: read(replace(ISSUE, body=text))


PARSERS = {
    "tree": lambda text: (prose(page := parse(text)), links(page)),
    "images": lambda text: image_urls(f"![x](a.png)\n\n{text}"),
    "commands": lambda text: parse_command(f"@issuelens plan\n\n{text}"),
    "sanitiser": lambda text: sanitise(text, HOME, hosts=()),
    "limits": lambda text: kinds_allowed(text, ["label"]),
    "redaction": redact,
    "crashes": lambda text: (crash_in(text, HOME), specific_errors(text)),
    "paths": lambda text: paths_named_in(text, HOME),
    "citations": lambda text: issues_cited_in(text, HOME),
    "names": lambda text: (issues_named_in(text, HOME), repositories_named_in(text), addresses_in(text)),
    "intent": lambda text: asks_for(text, "a", quotation="a a"),
    "area owners": parse_area_owners,
    "code owners": lambda text: code_owners_of(text, ["src/a.py"]),
    "traces": traces_in,
    "words of a report": on_issue(words_in),
    "files of a report": on_issue(files_in),
    "answers": lambda text: unanswered_fields(f"### a\n{text}", [FORM]),
    **{f"rule on {it.subject}": on_issue(lambda issue, it=it: Facts(issue).meet(it)) for it in RULES},
    "form": lambda text: parse_form(text, "bug.yml"),
    "policy": lambda text: parse_config(text.encode()[:MAX_CONFIG_BYTES], "issuelens.yml"),
    "workflow": lambda text: labels_listened_for(f"# label\n{text}".encode()),
    "query": lambda text: Query(text[:512]),
    "search": on_issue(lambda issue: Query('a OR "a a b" OR aaas').filter([Searchable.of(issue, ())])),
    "threads": lambda text: (sentences_of(text), claims_to_fix("", text, HOME)),
    "history": on_issue(lambda issue: document_of(issue, frozenset())),
    "pages": lambda text: markdown(without_comments(text)),
    "email": lambda text: email_html("", text),
    "plan": lambda text: absent_paths(text, ["src/a.py"]),
    "wiki": lambda text: adds_live_markup("", safe_page("", text, HOME, ())),
    "wiki pages": lambda text: (why_read_only("a.md", text), why_read_only("a.rst", text), excerpt(text, ["a"], 4000)),
}
MARKS = [
    *"\n\n\n\r \t>-*_~`[]()<!|#&\\:/@.\"'=1aé\u200b",
    *("- ", "1. ", "```", "|-|\n", "<!--", "<a ", "<div>", "](", "[a]: ", "http://", "www.", "a@b.c", "#1", "From: "),
    *("@issuelens go ", "no label, "),
]


def repeated(unit, start="", end="", size=SIZE):
    return start + unit * ((size - len(start) - len(end)) // len(unit)) + end


def hostile_texts(count):
    table = "|a" * 256 + "|\n" + "|-" * 256 + "|\n" + "x\n" * 255 + "\n"
    yield from (repeated(table), repeated("> " + table.replace("\n", "\n> ")), repeated("a|a\n-|-\n\n"))
    yield from (repeated("x\n", "|a" * 8000 + "\n" + "|-" * 8000 + "\n"), repeated("|a", "|a\n|-\n"))
    for depth in (50, 299, 16000):
        yield from (repeated("b\n", ">" * depth + "a\n"), repeated("\n", "- " * depth + "a"))
    yield from (repeated("[a] ", f"[a]: https://a.example/{'x' * size}\n\n") for size in (1900, 30000))
    yield from ("".join("e" + "`" * n for n in range(350)), "*a **a " * 4500 + " a** a*" * 4500)
    yield from (mark * 32000 + "a" + closing * 32000 for mark, closing in ("**", "[]", "()", "~~"))
    units = ("![[]()", "*a_ ", "[a](<b", "[ (](", "a <![CDATA[", "a <?", "a <!A ", '<a b="', "- a\n", "a\n\n", "@a\n")
    yield from map(repeated, (*units, "@a " + "b" * 70 + "\n", "```\n@a\n```\n", "a/b\n", "/a\n", "step #1 "))
    yield from map(repeated, ("at a(a.js:1)\n", 'File "a.py", line 1\n', "Error: a\n", "a.py ", "a/", "## a\n- @a\n"))
    yield from ("".join(each.format(n) for n in range(9000))[:SIZE] for each in ("a{} @a\n", "a/{}.py ", "#{} "))
    yield from map(
        repeated, ("### a\n", "### a\n\nb, c\n\n", "- [x] a\n", "Fixes #1. ", "\ufdfa", "a::b\n  at a.rs:1\n")
    )
    yield from yaml_texts()
    chance = random.Random(0)
    for _ in range(count):
        start, unit = ("".join(chance.choices(MARKS, k=chance.randint(least, 4))) for least in (0, 1))
        yield repeated(unit, start)


def yaml_texts():
    yield from (repeated("a,", "body: [", "]"), repeated("a,", "limits:\n never_label: [", "]", MAX_CONFIG_BYTES))
    yield from (repeated("- {}\n", "body:\n"), repeated("{a: "), repeated("? "), repeated(":1", "version: 1"))
    yield repeated("- {title: a, label: a}\n", "version: 1\nrules:\n", size=MAX_CONFIG_BYTES)
    yield "".join(f"a{n}: &a{n} {{<<: [{f'*a{n - 1}, ' * 9 * bool(n)}], b: c}}\n" for n in range(30))
    script = "on: issues\njobs:\n a:\n  run: |\n"
    yield from (repeated(f"   {line}\n", script) for line in ("gh issue list", "label.name 'a'"))
    yield repeated("- *a\n", f"on: issues\na: &a\n if: {'a||' * 10000}\n run: &b {'a ' * 5000}\nb:\n")
    yield repeated("- run: *a\n", f"on: issues\na: &a {'a ' * 16000}\nb:\n")
    yield repeated("- *a\n", f"a: &a {{type: a, attributes: {{label: {'a ' * 16000}}}}}\nbody:\n")


def seconds(work, text):
    def give_up(*_):
        raise TimeoutError

    signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, 5 * SLOW)
    start = time.thread_time()
    with suppress(TimeoutError, IssueLensError):
        work(text)
    signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    return time.thread_time() - start


def megabytes(work, text):
    """Python's own. The Markdown library's share is bounded by the cells that `parse` lets it pad."""
    tracemalloc.start()
    with suppress(IssueLensError):
        work(text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def expressions():
    """Each pattern that is not built at run time, with its place and whether it is only tried at a text's start."""
    root = Path(issuelens.__file__).parent
    for path in sorted(root.rglob("*.py")):
        source = path.read_text()
        if "import re\n" not in source:
            continue
        module = importlib.import_module(".".join(path.relative_to(root.parent).with_suffix("").parts))
        for call in (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call)):
            if isinstance(call.func, ast.Attribute) and isinstance(call.func.value, ast.Name):
                owner, method = call.func.value.id, call.func.attr
                pattern = getattr(module, owner, None)
                if owner == "re" and method not in ("compile", "escape") and isinstance(call.args[0], ast.Constant):
                    flags = [each for each in call.args[2:] if ast.unparse(each).startswith("re.")]
                    names = re.findall(r"re\.([A-Z]+)", " ".join(map(ast.unparse, flags)))
                    pattern = re.compile(call.args[0].value, sum(re.RegexFlag[name] for name in names))
                if isinstance(pattern, re.Pattern) and isinstance(pattern.pattern, str):
                    yield f"{path.relative_to(root)}:{call.lineno}", pattern, method if "match" in method else "findall"


def pieces_of(tree):
    """The pattern's runs of literal characters."""
    run = ""
    for part in tree:
        if isinstance(part, tuple) and len(part) == 2 and part[0] is _parser.LITERAL:
            run += chr(part[1])
            continue
        yield run
        run = ""
        if isinstance(part, tuple | list | _parser.SubPattern):
            yield from pieces_of(part)
    yield run


def slowest_use(pattern, method, tries):
    pieces = sorted({*pieces_of(_parser.parse(pattern.pattern, pattern.flags)), *"aA1 \n.-/"} - {""})
    chance, work = random.Random(0), getattr(pattern, method)
    shapes = [(each, "") for each in pieces]
    shapes += [["".join(chance.choices(pieces, k=chance.randint(1, 3))) for _ in "ab"] for _ in range(tries)]
    shapes += [(each, start) for start in pieces[:30] for each in "a1 \n"]
    unit, start = max(shapes, key=lambda shape: seconds(work, repeated(*shape, "\0", 1500)))
    return seconds(work, repeated(unit, start, "\0")), start, unit


def measure_parsers(count):
    texts, worst, most = list(hostile_texts(count)), 0.0, 0.0
    for name, work in PARSERS.items():
        timed = sorted(((seconds(work, text), text) for text in texts), reverse=True)
        # Again, since the first use of a parser may import a library. One more space defeats any cache.
        timed = sorted(((min(taken, seconds(work, f"{text} ")), text) for taken, text in timed[:5]), reverse=True)
        worst, most = max(worst, timed[0][0]), max(most, *(megabytes(work, f"{text}  ") for _, text in timed[:2]))
        for taken, text in (timed[0], *(each for each in timed[1:5] if each[0] > SLOW)):
            print(f"  {name} takes {taken:.3f} s on {text[:40]!r}", file=sys.stderr)
    print(f"slowest parser: {worst:.2f} s\nmost memory: {most:.0f} MB\ntexts for each parser: {len(texts)}")


def measure_expressions(tries):
    uses = {(pattern, method): place for place, pattern, method in expressions()}
    found = sorted(((*slowest_use(*use, tries), place) for use, place in uses.items()), reverse=True)
    for taken, start, unit, place in (each for each in found if each[0] > SLOW / 4):
        print(f"  {place} takes {taken:.2f} s on {start!r} and many {unit!r}", file=sys.stderr)
    print(f"slowest regular expression: {found[0][0]:.2f} s\nregular expressions: {len(uses)}")


if __name__ == "__main__":
    measure_parsers(60)
    measure_expressions(150)
