import random

import pytest

from issuelens.domain.fix.inline_tests import with_tests_of

RUST = "fn half() {\n    BUG\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn old() {}\nNEW}\n\nfn last() {}\n"
TRICKY = '    #[test]\n    fn new<\'a>() {\n        check(r#"\n}\n"#, \'}\', "\\"}"); // }\n    }\n'
CASES = {
    "a module": ("lib.rs", RUST, TRICKY),
    "a first module": ("lib.rs", "fn a() {\n    BUG\n}\nNEW", "#[cfg(test)]\nmod tests {\n    use super::*;\n}\n"),
    "a nested test": ("lib.rs", "mod a {\n    BUG\nNEW}\n", "    #[tokio::test]\n    async fn t() {\n    }\n"),
    "attributes first": ("lib.rs", "fn a() {\n    BUG\n}\nNEW", "#[should_panic]\n#[test]\nfn t() {\n}\n"),
    "a feature": (
        "lib.rs",
        "fn a() {\n    BUG\n}\nNEW",
        '#[cfg(all(feature = "a", test))]\nmod t {\n    use a;\n}\n',
    ),
    "several": ("lib.rs", "fn a() {\n    BUG\n}\nNEW", "#[test]\nfn t() {}\n\n" * 3),
    "an array": ("lib.rs", "fn a() {\n    BUG\n}\nNEW", "#[cfg(test)]\nconst A: [u8; 2] = [\n    1, 2,\n];\n"),
    "a library's marker": ("lib.rs", "fn a() {\n    BUG\n}\nNEW", "#[rstest]\n#[case(1)]\nfn t(#[case] n: u8) {\n}\n"),
    "a module in its own file": ("lib.rs", "NEWfn a() {\n    BUG\n}\n", "#[cfg(test)]\nmod tests;\n"),
    "a Rust doctest": ("lib.rs", "use a;\nNEWfn a() {\n    BUG\n}\n", "/// ```\n/// a();\n/// ```\n"),
    "a Python doctest": ("a.py", 'A = """\n"""\ndef a():\nNEW    BUG\n', '    """\n    >>> a()\n    1\n    """\n'),
    "Zig": ("a.zig", "fn a() void {\n    BUG\n}\nNEW", 'test "a {" {\n    try a();\n}\n'),
    "D": ("a.d", "void a() {\n    BUG\n}\nNEW", "unittest\n{\n    a();\n}\n"),
    "Vitest": ("a.ts", "const a = () => {\n  BUG\n}\nNEW", "if (import.meta.vitest) {\n  it('}}', () => {})\n}\n"),
}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("case", CASES)
def test_the_old_code_gets_the_new_tests_and_none_of_the_fix(case, line_end):
    path, source, test = CASES[case]

    def version(code, tests):
        return source.replace("BUG", code).replace("NEW", tests).replace("\n", line_end)

    old, new = version("wrong", ""), version("right\n    and more", test)
    assert with_tests_of(path, old, new) == version("wrong", test)
    assert with_tests_of(path, old, version("right", "")) is None


def test_a_marker_in_a_string_or_in_another_language_is_no_test():
    assert with_tests_of("a.rs", "", 'const A: &str = "\n#[test]\nfn a() {}";\n') is None
    for condition in ("not(test)", "all(unix, not(test))", 'all(feature = "test")', "any(unix, test)"):
        assert with_tests_of("a.rs", "", f"#[cfg({condition})]\nfn a() {{}}\n") is None
    assert with_tests_of("a.txt", "", "#[test]\nfn a() {}\n") is None


def test_no_line_of_the_old_code_is_ever_lost_or_fixed():
    chance = random.Random(1)
    for _ in range(300):
        old, new = ([f"fn f{chance.randrange(6)}() {{}}\n" for _ in range(chance.randrange(1, 8))] for _ in "ab")
        new.insert(chance.randint(0, len(new)), test := "#[test]\nfn t() {\n}\n")
        assert with_tests_of("a.rs", "".join(old), "".join(new)).replace(test, "") == "".join(old)
