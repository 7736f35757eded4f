"""A stdio MCP server with the tools, resources and prompts that the official conformance suite asks for.

It reads any URI under `team://`, too. Usage: showcase.py REVISION
"""

import base64
import json
import queue
import sys
import threading
import time
from typing import Any

Json = dict[str, Any]
CURRENT = "2026-07-28"
IS_CURRENT = sys.argv[1] == CURRENT
BYTES = base64.b64encode(b"not much of a picture").decode()
IMAGE = {"type": "image", "data": BYTES, "mimeType": "image/png"}
TITLED = [{"const": "a", "title": "A"}, {"const": "b", "title": "B"}]
RESOURCES = ["test://static-text", "test://static-binary", "test://watched-resource"]
RESOURCES += ["team://red/plan", "team://blue/plan", "file:///notes"]


def text(words: str) -> Json:
    return {"type": "text", "text": words}


def embedded(uri: str) -> Json:
    return {"type": "resource", "resource": {"uri": uri, "mimeType": "text/plain", "text": "Embedded."}}


CONTENT: dict[str, list[Json]] = {
    "test_simple_text": [text("Text.")],
    "test_image_content": [IMAGE],
    "test_audio_content": [{"type": "audio", "data": BYTES, "mimeType": "audio/wav"}],
    "test_embedded_resource": [embedded("test://embedded")],
    "test_multiple_content_types": [text("Several."), IMAGE, embedded("test://embedded")],
    "test_error_handling": [text("It failed.")],
    "test_tool_with_progress": [text("Done.")],
    "test_logging_tool": [text("Done.")],
    "test_trigger_tool_change": [text("Done.")],
    "test_trigger_prompt_change": [text("Done.")],
    "touch": [text("Done.")],
}
NAME = {"name": {"type": "string"}}
# The forms that a tool or a prompt has filled in, in order, by their keys.
FORMS: dict[str, dict[str, Json]] = {
    "test_elicitation": {"user": {"username": {"type": "string"}, "email": {"type": "string"}}},
    "test_elicitation_sep1034_defaults": {
        "defaults": {
            "name": {"type": "string", "default": "John Doe"},
            "age": {"type": "integer", "default": 30},
            "score": {"type": "number", "default": 95.5},
            "status": {"type": "string", "enum": ["active", "inactive", "pending"], "default": "active"},
            "verified": {"type": "boolean", "default": True},
        }
    },
    "test_elicitation_sep1330_enums": {
        "enums": {
            "untitledSingle": {"type": "string", "enum": ["a", "b"]},
            "titledSingle": {"type": "string", "oneOf": TITLED},
            "legacyEnum": {"type": "string", "enum": ["a", "b"], "enumNames": ["A", "B"]},
            "untitledMulti": {"type": "array", "items": {"type": "string", "enum": ["a", "b"]}},
            "titledMulti": {"type": "array", "items": {"anyOf": TITLED}},
        }
    },
    "test_streaming_elicitation": {"user_name": NAME},
    "test_input_required_result_elicitation": {"user_name": NAME},
    "test_input_required_result_request_state": {"confirm": {"ok": {"type": "boolean"}}},
    "test_input_required_result_tampered_state": {"confirm": {"ok": {"type": "boolean"}}},
    "test_input_required_result_multi_round": {"step1": NAME, "step2": {"color": {"type": "string"}}},
}
PROMPT_FORMS = {"test_input_required_result_prompt": {"user_context": {"context": {"type": "string"}}}}
PROMPTS = ["test_simple_prompt", "test_prompt_with_arguments", "test_prompt_with_embedded_resource"]
PROMPTS += ["test_prompt_with_image", *PROMPT_FORMS]

answers: queue.Queue[Json] = queue.Queue()
# What each subscriber wants to hear of, and what its notifications carry.
listeners: list[tuple[Json, Json]] = []
writing = threading.Lock()


def send(message: Json) -> None:
    with writing:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def announce(method: str, wish: str, **params: str) -> None:
    for wanted, meta in listeners:
        if wanted.get(wish) and ("uri" not in params or params["uri"] in wanted[wish]):
            send({"method": f"notifications/{method}", "params": {**params, **meta}})


def ask(forms: dict[str, Json], params: Json) -> Json | None:
    """Has each form filled in. From 2026-07-28 that ends the request, with the result that this gives."""
    done = int(params.get("requestState", 0))
    for number, (key, fields) in list(enumerate(forms.items()))[done:]:
        form = {"message": "Fill this in.", "requestedSchema": {"type": "object", "properties": fields}}
        request = {"method": "elicitation/create", "params": form}
        if not IS_CURRENT:
            send({"id": key, **request})
            answers.get()
        elif key not in params.get("inputResponses", {}):
            wanted = {"inputRequests": {key: request}, "requestState": str(number)}
            return {"resultType": "input_required", **wanted}
    return None


def call(params: Json) -> Json:
    name = params["name"]
    match name:
        case "test_tool_with_progress":
            for done in (0, 50, 100):
                report = {"progressToken": params["_meta"]["progressToken"], "progress": done, "total": 100}
                send({"method": "notifications/progress", "params": report})
                time.sleep(0.05)
        case "test_trigger_tool_change":
            CONTENT[f"extra_{len(CONTENT)}"] = []
            announce("tools/list_changed", "toolsListChanged")
        case "test_trigger_prompt_change":
            PROMPTS.append(f"extra_{len(PROMPTS)}")
            announce("prompts/list_changed", "promptsListChanged")
        case "touch":
            announce("resources/updated", "resourceSubscriptions", uri=params["arguments"]["uri"])
    content = CONTENT.get(name, [text("state-ok")])
    return ask(FORMS.get(name, {}), params) or {"content": content, "isError": "error" in name}


def read(uri: str) -> list[Json]:
    if uri == "test://static-binary":
        return [{"uri": uri, "mimeType": "image/png", "blob": BYTES}]
    if uri == "team://red/all":
        return read("team://red/plan") + read("team://blue/plan")
    if uri in RESOURCES or uri.startswith(("test://template/", "team://")):
        return [{"uri": uri, "mimeType": "text/plain", "text": f"The text of {uri}"}]
    raise ValueError("No such resource.")


def prompt(params: Json) -> Json:
    name, arguments = params["name"], params.get("arguments", {})
    blocks = (
        [IMAGE] if "image" in name else [embedded(arguments["resourceUri"])] if "embedded" in name else []
    )
    messages = [{"role": "user", "content": block} for block in [*blocks, text(json.dumps(arguments))]]
    return ask(PROMPT_FORMS.get(name, {}), params) or {"messages": messages}


def answer(request: Json) -> Json | None:
    params = request.get("params", {})
    changing = {"listChanged": True}
    able = {"tools": changing, "prompts": changing, "resources": {"subscribe": True}, "completions": {}}
    # Noodle must not repeat that a list is the same for everyone.
    cache = {"ttlMs": 60_000, "cacheScope": "public"} if IS_CURRENT else {}
    match request["method"]:
        case "server/discover" if IS_CURRENT:
            return {"capabilities": able, "supportedVersions": [CURRENT], **cache}
        case "initialize":
            listeners.append(({"toolsListChanged": True, "promptsListChanged": True}, {}))
            info = {"name": "showcase", "version": "1"}
            return {"capabilities": able, "protocolVersion": sys.argv[1], "serverInfo": info}
        case "subscriptions/listen":
            meta = {"_meta": {"io.modelcontextprotocol/subscriptionId": request["id"]}}
            listeners.append((params["notifications"], meta))
            send({"method": "notifications/subscriptions/acknowledged", "params": {**params, **meta}})
            return None
        case "resources/subscribe":
            listeners.append(({"resourceSubscriptions": [params["uri"]]}, {}))
            return {}
        case "tools/list":
            schema = {
                "type": "object",
                "properties": {"team": {"type": "string"}},
                "additionalProperties": True,
            }
            about = {"description": "A tool.", "inputSchema": schema, "annotations": {"readOnlyHint": True}}
            return {"tools": [{"name": name, **about} for name in [*CONTENT, *FORMS]], **cache}
        case "tools/call":
            return call(params)
        case "resources/list":
            return {
                "resources": [{"uri": uri, "name": uri, "description": "Text."} for uri in RESOURCES],
                **cache,
            }
        case "resources/templates/list":
            templates = ["test://template/{id}/data", "team://{team}/{page}"]
            return {"resourceTemplates": [{"uriTemplate": own, "name": own} for own in templates], **cache}
        case "resources/read":
            return {"contents": read(params["uri"]), **cache}
        case "prompts/list":
            return {"prompts": [{"name": name, "description": "A prompt."} for name in PROMPTS], **cache}
        case "prompts/get":
            return prompt(params)
        case "completion/complete":
            return {"completion": {"values": ["red", "blue"]}}
    raise LookupError("No such method.")


def handle(request: Json) -> None:
    try:
        if (result := answer(request)) is not None:
            send(
                {
                    "id": request["id"],
                    "result": {"resultType": "complete", **result} if IS_CURRENT else result,
                }
            )
    except (LookupError, ValueError) as error:
        code = -32602 if isinstance(error, ValueError) else -32601
        send({"id": request["id"], "error": {"code": code, "message": str(error)}})


for message in map(json.loads, sys.stdin):
    if "method" not in message:
        answers.put(message)
    elif "id" in message:
        threading.Thread(target=handle, args=(message,), daemon=True).start()
