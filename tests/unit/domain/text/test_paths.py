import pytest

from issuelens.domain.text.paths import paths_named_in, resolve_paths

TREE = ["src/audio/volume.py", "lib/index.js", "app/src/main/kotlin/ui/Menu.kt", "docs/read me.md", "decoder.py"]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("[here](https://github.com/Acme/Widgets/blob/3f2a/src/audio/volume.py#L9-L12)", {TREE[0]: 9}),
        ("https://git.example/acme/widgets/blob/main/docs/read%20me.md?plain=1#L3", {TREE[3]: 3}),
        ("C:\\venv\\Lib\\site-packages\\audio\\volume.py:4", {TREE[0]: 4}),
        ("/opt/app/audio/volume.py", {TREE[0]: None}),
        ("在volume.py中出错", {TREE[0]: None}),
        ("com/acme/ui/Menu.kt", {TREE[2]: None}),
        ("node_modules/widgets/lib/index.js", {TREE[1]: None}),
        ("node_modules/widgets/node_modules/x/lib/index.js", {}),
        ("/usr/lib/python3.11/json/decoder.py", {}),
    ],
)
def test_which_of_the_repositorys_files_a_text_names(text, found):
    assert resolve_paths(paths_named_in(text, "acme/widgets"), TREE, "acme/widgets") == found
