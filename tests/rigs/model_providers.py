"""What real providers refuse, by the model's name. `ModelServer` checks each request against these rules.

Only llama.cpp has been seen live. Each function names what its rules rest on: the provider's docs or source where they
state the rule, else a bug report that shows the provider's reply. "As quoted" means that the only source is that
reply, as several unrelated public projects quote it. A provider's real list is longer.
"""

import json
import re

SIGNATURE = {"google": {"thought_signature": "c2lnbmVk"}}


class Refusal(Exception):
    def __init__(self, message, status=400, param=None):
        self.status, self.body = status, {"error": {"message": message, "param": param}}


def check(request):
    _protocol(request)
    for names, rules in _PROVIDERS.items():
        if re.match(names, request.body["model"]):
            rules(request.body["model"], request)


def reasons(model):
    return bool(re.match(r"(o\d|gpt-[5-9])", model))


def ignores_tools(model):
    """llama.cpp takes tools for a model whose template has none, and never shows them to it."""
    return model == "SmolLM2.gguf"


def _protocol(request):
    """OpenAI's rules, which the others copy. A call with no result is as quoted.

    `stream_options`: types/chat/completion_create_params.py in the `openai` package 3.77. The wording here is ours.
    """
    body, messages = request.body, request.messages
    if ("input" in body) != request.path.partition("?")[0].endswith("/responses"):
        raise Refusal("Not found", 404)
    if "stream_options" in body and not body.get("stream"):
        raise Refusal("The 'stream_options' parameter is only allowed when 'stream' is enabled.")
    calls = [call["id"] for each in messages for call in each.get("tool_calls") or ()]
    calls += [each["call_id"] for each in messages if each.get("type") == "function_call"]
    results = [each.get("tool_call_id") or each["call_id"] for each in messages if _is_result(each)]
    if sorted(calls) != sorted(results):
        raise Refusal("An assistant message with 'tool_calls' must be followed by tool messages responding to each.")


def _openai(model, request):
    """For Azure too.

    What reasoning models do not take: "Not Supported" in MicrosoftDocs/azure-ai-docs, openai/how-to/reasoning.md.
    Tools with an effort: openai/openai-openapi#541, and BerriAI/litellm#34569 for gpt-5.6's default.
    An effort for other models: AAswordman/Operit#1048 on chat completions, and BoundaryML/baml#2708 on Responses.
    Encrypted content, the cap, items that are not stored and arrays with no items are as quoted.
    """
    body = request.body
    sampling = ("top_p", "frequency_penalty", "presence_penalty", "logprobs", "top_logprobs", "logit_bias")
    if not reasons(model) and "reasoning_effort" in body:
        raise Refusal("Unrecognized request argument supplied: reasoning_effort")
    for name in ("max_tokens", *sampling) if reasons(model) else ("reasoning",):
        if name in body:
            instead = " Use 'max_completion_tokens' instead." * (name == "max_tokens")
            raise Refusal(f"Unsupported parameter: '{name}' is not supported with this model.{instead}", param=name)
    if reasons(model) and body.get("temperature", 1) != 1:
        raise Refusal("Unsupported value: 'temperature' does not support 0 with this model.", param="temperature")
    if not reasons(model) and "reasoning.encrypted_content" in body.get("include", ()):
        raise Refusal("Encrypted content is not supported with this model.", param="include")
    effort = body.get("reasoning_effort", "none" if "gpt-5.4" in model else "medium")
    if re.search(r"gpt-5\.[4-9]", model) and request.wire == "completions" and request.tools and effort != "none":
        raise Refusal(
            f"Function tools with reasoning_effort are not supported for {model} in /v1/chat/completions. "
            "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
            param="reasoning_effort",
        )
    if "gpt-4o" in model and (cap := body.get("max_tokens", 0)) > 16_384:
        raise Refusal(f"max_tokens is too large: {cap}. This model supports at most 16384 completion tokens.")
    for item in body.get("input", ()):
        if body.get("store") is False and item.get("type") == "reasoning" and not item.get("encrypted_content"):
            gone = f"Item with id '{item['id']}' not found. Items are not persisted when `store` is set to false."
            raise Refusal(gone, 404)
    for node in _nodes(request):
        if node.get("type") == "array" and "items" not in node:
            raise Refusal("Invalid schema for function: array schema missing items.")


def _anthropic(model, request):
    """These are the Messages API's errors. Its page "OpenAI SDK compatibility" ignores the fields that it lacks.

    Both samplers: browseros-ai/BrowserOS#208. A temperature on later models: Comfy-Org/ComfyUI#13923.
    Empty text is as quoted.
    """
    _completions_only(request)
    if model.startswith("claude-opus-4-7") and "temperature" in request.body:
        raise Refusal("`temperature` is deprecated for this model.")
    if {"temperature", "top_p"} <= request.body.keys():
        raise Refusal("`temperature` and `top_p` cannot both be specified for this model. Please use only one.")
    if any(not (each.get("content") or each.get("tool_calls")) for each in request.messages):
        raise Refusal("messages: text content blocks must be non-empty")


def _google(model, request):
    """Its errors come in a list.

    A schema needs a type, has enums only for strings, and has no `$ref` or `const`: `Schema` in googleapis/googleapis,
    google/ai/generativelanguage/v1beta/content.proto. The wording is as quoted. The penalty: n4ze3m/page-assist#418.
    `store`: liliMozi/openhanako#394. Signatures: Gitlawb/openclaude#583 and microsoft/vscode#313019.
    """
    _completions_only(request)
    unknown = [name for name in ("frequency_penalty", "store") if name in request.body]
    problems = [f'Invalid JSON payload received. Unknown name "{name}": Cannot find field.' for name in unknown]
    for node in _nodes(request):
        problems += ["schema didn't specify the schema type field"] * ("type" not in node)
        problems += ["enum: only allowed for STRING type"] * ("enum" in node and node.get("type") != "string")
        problems += [f'Unknown name "{key}": Cannot find field.' for key in ("$ref", "const") if key in node]
    for calls in filter(None, (each.get("tool_calls") for each in request.messages)):
        if model.startswith("gemini-3") and calls[0].get("extra_content") != SIGNATURE:
            problems.append("Function call is missing a thought_signature in functionCall parts.")
    if problems:
        refusal = Refusal(problems[0])
        refusal.body = [{"error": {"code": 400, "message": problems[0], "status": "INVALID_ARGUMENT"}}]
        raise refusal


def _openrouter(model, request):
    """It finds no provider for what a model lacks. Which model lacks what is made up.

    Tools: lastmile-ai/mcp-agent#237. Images: HKUDS/DeepTutor, discussion 2497.
    """
    if model.endswith(":free") and request.tools:
        raise Refusal("No endpoints found that support tool use.", 404)
    if b"image_url" in request.raw:
        raise Refusal("No endpoints found that support image input", 404)


def _ollama(model, request):
    """Broken arguments: `FromCompletionToolCall` in its source. Tools: ollama/ollama#9680."""
    if model.startswith("gemma") and request.tools:
        raise Refusal(f"registry.ollama.ai/library/{model} does not support tools")
    _whole_arguments(request, "invalid tool call arguments")


def _llama(model, request):
    """Build 9222. The first two messages are in its server's binary, and the last was seen live."""
    if b"image_url" in request.raw:
        hint = "if this is unexpected, you may need to provide the mmproj"
        raise Refusal(f"image input is not supported - hint: {hint}", 500)
    _whole_arguments(request, "Failed to parse tool call arguments as JSON", 500)
    if any(node.get("maxLength", 0) > 2000 for node in _nodes(request)):
        raise Refusal("Failed to parse input at pos 22", 500)


def _vllm(model, request):
    """Started with a context of 16,384 tokens and no parser for calls.

    Tools: its chat server's source. The prompt: vllm/renderers/params.py. The cap is an earlier version's, as quoted.
    """
    if request.tools:
        raise Refusal('"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set')
    cap, given = request.body.get("max_completion_tokens") or request.body.get("max_tokens", 0), len(request.raw) // 4
    if given > 16_384:
        raise Refusal(
            f"This model's maximum context length is 16384 tokens. However, your prompt contains {given} input tokens, "
            "which exceeds this limit even without any output tokens."
        )
    if cap + given > 16_384:
        raise Refusal(
            f"'max_tokens' or 'max_completion_tokens' is too large: {cap}. This model's maximum context length is "
            f"16384 tokens and your request has {given} input tokens ({cap} > 16384 - {given})."
        )


_PROVIDERS = {
    r"(gpt-|o\d)": _openai,
    r"claude-": _anthropic,
    r"gemini-": _google,
    r"(meta-llama|mistralai)/[a-z]": _openrouter,
    r"(qwen3|gemma3):": _ollama,
    r".*\.gguf$": _llama,
    r"Qwen/": _vllm,
}


def _is_result(message):
    return message.get("role") == "tool" or message.get("type") == "function_call_output"


def _completions_only(request):
    if request.wire != "completions":
        raise Refusal("Not found", 404)


def _whole_arguments(request, complaint, status=400):
    try:
        for each in request.messages:
            for call in each.get("tool_calls") or ():
                json.loads(call["function"]["arguments"])
    except ValueError:
        raise Refusal(complaint, status) from None


def _nodes(request):
    waiting = [*request.tools.values(), request.output_schema]
    while waiting:
        if node := waiting.pop():
            yield node
            waiting += [*node.get("properties", {}).values(), node.get("items"), *node.get("anyOf", ())]
