import subprocess
import sys

import pytest

from issuelens.adapters.model.providers import Provider
from issuelens.domain.errors import Misconfigured

FOUNDRY = {"foundry_project_endpoint": "https://a.example.test/api/projects/p", "azure_ai_model_deployment_name": "d"}
OTHER = {"issuelens_model_base_url": "http://models.example.test/v1", "issuelens_model": "m"}
COPILOT = {"github_token": "github_pat_x"}


@pytest.fixture
def choose(wire):
    def choose(settings):
        container = wire(**settings)
        container.model.reset_override()
        return container.model()

    return choose


@pytest.mark.parametrize(
    ("settings", "kind"),
    [
        (FOUNDRY | OTHER | COPILOT, "azure"),
        (OTHER | COPILOT, "openai"),
        (COPILOT, "copilot"),
        ({"github_token": "ghu_x"}, "copilot"),
        ({"github_token": "ghs_x"}, None),
        ({"github_token": "ghp_x", "gh_token": "github_pat_x"}, None),
    ],
)
def test_the_first_provider_that_is_set_is_used(choose, settings, kind):
    model = choose(settings)
    assert (model and model.provider.kind) == kind


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        (FOUNDRY | OTHER | {"azure_ai_model_deployment_name": ""}, "AZURE_AI_MODEL_DEPLOYMENT_NAME is not"),
        (FOUNDRY | {"foundry_project_endpoint": "http://a.example.test"}, "FOUNDRY_PROJECT_ENDPOINT must"),
        (OTHER | {"issuelens_model": ""}, "ISSUELENS_MODEL is not"),
        (OTHER | {"issuelens_model_base_url": "localhost:11434"}, "ISSUELENS_MODEL_BASE_URL must"),
        ({"issuelens_model_api_key": "k"}, "ISSUELENS_MODEL_BASE_URL is not"),
    ],
)
def test_half_a_choice_never_falls_through(choose, settings, named):
    with pytest.raises(Misconfigured, match=named):
        choose(settings | COPILOT)


@pytest.mark.parametrize(("status", "transient"), [(402, False), (408, True), (500, True), (504, True)])
def test_only_passing_faults_are_transient(status, transient):
    error = Provider.copilot("github_pat_x").failure(status, "see https://example.test")
    assert (error.transient, error.http_status) == (transient, status)
    assert "example.test" not in str(error)


def test_wiring_imports_no_heavy_library_and_leaves_each_importable():
    heavy = {"copilot", "azure", "mcp", "pydantic", "starlette"}
    script = f"import sys, issuelens.entrypoints.container; print(*{heavy} & set(sys.modules)); import pydantic"
    assert not subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout.strip()


def test_a_model_with_nowhere_to_run_is_not_taken_for_no_model(choose):
    with pytest.raises(Misconfigured, match="ISSUELENS_MODEL_BASE_URL is not"):
        choose({"issuelens_model": "qwen3", "github_token": "ghs_a_workflows_token"})


@pytest.mark.parametrize(
    ("settings", "client", "url"),
    [
        (OTHER, "DirectModel", "http://models.example.test/v1/chat/completions"),
        (OTHER | {"issuelens_model_client": "copilot"}, "CopilotModel", "/v1/chat/completions"),
        (OTHER | {"issuelens_model_wire": "responses"}, "DirectModel", "/v1/responses"),
        (OTHER | {"issuelens_model_base_url": "https://api.openai.com/v1/"}, "DirectModel", ".com/v1/responses"),
        (
            OTHER | {"issuelens_model_base_url": "http://h/chat/completions?v=1"},
            "DirectModel",
            "h/chat/completions?v=1",
        ),
        (FOUNDRY, "CopilotModel", "/api/projects/p/openai/v1/responses"),
        (FOUNDRY | {"issuelens_model_client": "direct"}, "DirectModel", "/api/projects/p/openai/v1/responses"),
    ],
)
def test_the_client_and_the_wire(choose, settings, client, url):
    model = choose(settings)
    assert type(model).__name__ == client and model.provider.url.endswith(url)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        (OTHER | {"issuelens_model_options": "effort=low"}, "OPTIONS is not a JSON object"),
        (OTHER | {"issuelens_model_options": '{"messages": []}'}, "cannot set `messages`"),
        (OTHER | {"issuelens_model_api_key": "“key”"}, "paste it again"),
        (COPILOT | {"issuelens_model_client": "direct"}, "through its SDK alone"),
        (COPILOT | {"issuelens_model_options": '{"seed": 1}'}, "through its SDK alone"),
        ({"issuelens_model_client": "copilot"}, "GITHUB_TOKEN is not a token that Copilot takes"),
    ],
)
def test_a_setting_that_cannot_work_is_named(choose, settings, named):
    with pytest.raises(Misconfigured, match=named):
        choose(settings)


@pytest.mark.parametrize(
    ("token", "server", "variables"),
    [
        ("ghs_job", "https://github.com", {"COPILOT_GITHUB_TOKEN": "ghs_job"}),
        ("ghs_job", "https://acme.ghe.com", {"COPILOT_GITHUB_TOKEN": "ghs_job", "COPILOT_GH_HOST": "acme.ghe.com"}),
        ("github_pat_x", "https://acme.ghe.com/", {"COPILOT_GH_HOST": "acme.ghe.com"}),
        ("github_pat_x", "https://git.example.test", {}),
    ],
)
def test_copilot_takes_a_jobs_token_on_request_and_goes_to_the_tokens_host(choose, token, server, variables):
    from issuelens.adapters.copilot.runtime import environment_for

    model = choose({"github_token": token, "github_server_url": server, "issuelens_model_client": "copilot"})
    environment = environment_for(model.provider)
    assert {name: value for name, value in environment.items() if name.startswith("COPILOT_G")} == variables
