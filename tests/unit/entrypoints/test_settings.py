import pytest

from issuelens.domain.errors import Misconfigured
from issuelens.entrypoints.settings import Settings, load_settings
from issuelens.entrypoints.wiring.store import make_home


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ISSUELENS_REVIEW: true", "NAME=value"),
        ("ISSUELENS_REVIEW", "NAME=value"),
        ('GH_TOKEN="CANARY', "NAME=value"),
        ("ISSUELENS_REVIW=true", "nearest is ISSUELENS_REVIEW"),
        ("gh_token=CANARY", "nearest is GH_TOKEN"),
    ],
)
def test_a_line_of_the_env_file_is_never_skipped_in_silence(tmp_path, line, message):
    (tmp_path / ".env").write_text(f"# Mine\nEDITOR=vi\nISSUELENS_AGENT_URL=x\nISSUELENS_VAULT_NPM=y\n\n{line}\n")

    with pytest.raises(Misconfigured, match=f"line 6: .*{message}") as raised:
        load_settings(tmp_path / ".env", {})
    assert "CANARY" not in str(raised.value)


def test_a_misspelt_variable_does_not_leave_review_off(tmp_path):
    others = {"ISSUELENS_HOME": str(tmp_path), "ISSUELENS_SERVICE_HOST": "x", "ISSUELENS_PORT": "x", "port": "x"}
    assert load_settings(None, others).home == tmp_path

    with pytest.raises(Misconfigured, match="nearest is ISSUELENS_REVIEW"):
        load_settings(None, others | {"ISSUELENS_REVEIW": "true"})


def test_a_folder_that_everyone_shares_is_not_closed_to_them(tmp_path):
    tmp_path.chmod(0o1777)

    with pytest.raises(Misconfigured, match="a folder of its own"):
        make_home(Settings(issuelens_home=str(tmp_path)))
    assert tmp_path.stat().st_mode & 0o7777 == 0o1777
