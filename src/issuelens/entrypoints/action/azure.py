"""Trades the job's OIDC token for a Microsoft Entra one: two requests, with no stored secret and no Azure CLI."""

from collections.abc import Mapping
from typing import Annotated

import httpx
import msgspec
from msgspec import Meta, Struct

from issuelens.domain.errors import Misconfigured, Unauthenticated, Unreachable
from issuelens.domain.text.urls import checked_url
from issuelens.entrypoints.action.inputs import Inputs

_AUTHORITY = "https://login.microsoftonline.com"
_Token = Annotated[str, Meta(pattern=r"^[!-~]*\Z")]


class _Reply(Struct):
    value: _Token = ""
    access_token: _Token = ""
    error_codes: tuple[int, ...] = ()


def entra_token(http: httpx.Client, inputs: Inputs, environment: Mapping[str, str]) -> str:
    url, key = (environment.get(f"ACTIONS_ID_TOKEN_REQUEST_{name}") for name in ("URL", "TOKEN"))
    if not (url and key):
        raise Misconfigured("This job cannot get an OIDC token; give it the permission `id-token: write`.")
    asked = httpx.URL(url).copy_set_param("audience", "api://AzureADTokenExchange")
    if not (
        assertion := _send(http, http.build_request("GET", asked, headers={"authorization": f"Bearer {key}"})).value
    ):
        raise Unauthenticated("GitHub gave this job no OIDC token; run it again.")
    authority = checked_url("AZURE_AUTHORITY_HOST", environment.get("AZURE_AUTHORITY_HOST") or _AUTHORITY)
    form = {
        "grant_type": "client_credentials",
        "client_id": inputs.azure_client_id,
        "scope": inputs.agent_scope,
        "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
        "client_assertion": assertion,
    }
    endpoint = f"{authority.rstrip('/')}/{inputs.azure_tenant_id}/oauth2/v2.0/token"
    reply = _send(http, http.build_request("POST", endpoint, data=form))
    if not reply.access_token:
        codes = "".join(f" (AADSTS{code})" for code in reply.error_codes)
        raise Unauthenticated(
            f"Microsoft Entra refused this job's sign-in{codes}; check the client, the tenant, the scope, "
            "and that a federated credential covers this repository and branch."
        )
    return reply.access_token


def _send(http: httpx.Client, request: httpx.Request) -> _Reply:
    try:
        return msgspec.json.decode(http.send(request).content, type=_Reply)
    except httpx.HTTPError:
        raise Unreachable(f"{request.url.host} cannot be reached to sign in; run this again.") from None
    except msgspec.DecodeError:
        return _Reply()
