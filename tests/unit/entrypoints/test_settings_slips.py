import pytest

from issuelens.domain.errors import Misconfigured
from issuelens.entrypoints.settings import load_settings


@pytest.mark.parametrize(
    "line",
    [
        '$env:ISSUELENS_REVIEW="true"',
        "set ISSUELENS_REVIEW=true",
        "ISSUELENS_REVIEW: true",
        "ISSUELENS_HOLD=true",
        "ISSUE_LENS_REVIEW=true",
        "GH_TOKEN=a ISSUELENS_REVIEW=true",
        "ISSUELENS_REPOSITORIES=widgets",
    ],
)
def test_a_line_that_would_do_nothing_is_an_error(tmp_path, line):
    (tmp_path / ".env").write_text(line)
    with pytest.raises(Misconfigured):
        load_settings(tmp_path / ".env", {})


@pytest.mark.parametrize("name", ["ISSUELENS_REVIEW_MODE", "ISSUELENS_DRY_RUN"])
def test_another_name_for_review_does_not_leave_it_off(tmp_path, name):
    with pytest.raises(Misconfigured, match="the nearest is ISSUELENS_REVIEW"):
        load_settings(None, {name: "true", "ISSUELENS_HOME": str(tmp_path)})


def test_an_unknown_name_in_the_environment_is_an_error_unless_a_host_set_it(tmp_path):
    by_hosts = ["ISSUELENS_DB_SERVICE_PORT_SQL", "ISSUELENS_PORT_80_TCP_ADDR", "ISSUELENS_DB_PORT", "ISSUELENS_IMAGE"]
    environment = {"ISSUELENS_HOME": str(tmp_path), **dict.fromkeys(by_hosts, "x")}
    assert load_settings(None, environment).home == tmp_path
    with pytest.raises(Misconfigured, match="unknown setting ISSUELENS_HOLD"):
        load_settings(None, environment | {"ISSUELENS_HOLD": "true"})


def test_repositories_may_be_addresses(tmp_path):
    given = "https://github.com/acme/widgets.git, git@github.com:acme/core.git https://github.com/other/*"
    settings = load_settings(None, {"ISSUELENS_REPOSITORIES": given, "ISSUELENS_HOME": str(tmp_path)})
    assert settings.issuelens_repositories == "acme/widgets,acme/core,other/*"


def test_a_value_that_is_not_among_the_choices_is_told_them(tmp_path):
    with pytest.raises(Misconfigured, match=r"ISSUELENS_MODEL_WIRE .*expected completions or responses"):
        load_settings(environment={"ISSUELENS_HOME": str(tmp_path), "ISSUELENS_MODEL_WIRE": "chat"})
