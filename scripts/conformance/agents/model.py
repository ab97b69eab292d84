"""A model on loopback that keeps each request and gives a short answer, or what a script says, in the agents' protocols."""

import itertools
import json
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import urlsplit

Json = dict[str, Any]
ANSWER = "Done."
DUMMY_KEY = "dummy"
INPUT_TOKENS, OUTPUT_TOKENS = 1000, 10
# An agent takes replies or calls with one id for the same.
SERIALS = itertools.count()


class Call(NamedTuple):
    """A tool call. Text as its input makes it a call of one of Codex's free-form tools."""

    tool: str
    input: Json | str


class Refusal(NamedTuple):
    """An HTTP error."""

    status: int
    kind: str
    message: str


def events(*items: tuple[str, Json]) -> str:
    return "".join(f"event: {kind}\ndata: {json.dumps({'type': kind, **body})}\n\n" for kind, body in items)


def anthropic_messages(model: str, calls: Sequence[Call], words: str) -> str:
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    serial = next(SERIALS)
    message = {
        "id": f"msg_{serial}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": [],
        "usage": usage,
    }
    blocks: list[tuple[Json, Json]] = [
        (
            {"type": "tool_use", "id": f"toolu_{serial}_{index}", "name": call.tool, "input": {}},
            {"type": "input_json_delta", "partial_json": json.dumps(call.input)},
        )
        for index, call in enumerate(calls)
    ] or [({"type": "text", "text": ""}, {"type": "text_delta", "text": words})]
    stream = events(("message_start", {"message": message}))
    for index, (block, delta) in enumerate(blocks):
        stream += events(
            ("content_block_start", {"index": index, "content_block": block}),
            ("content_block_delta", {"index": index, "delta": delta}),
            ("content_block_stop", {"index": index}),
        )
    stop = {"stop_reason": "tool_use" if calls else "end_turn"}
    return stream + events(("message_delta", {"delta": stop, "usage": usage}), ("message_stop", {}))


def openai_responses(model: str, calls: Sequence[Call], words: str) -> str:
    items: list[Json] = [
        {"type": "custom_tool_call", "call_id": f"call_{next(SERIALS)}", "name": tool, "input": given}
        if isinstance(given, str)
        else {"type": "function_call", "call_id": f"call_{next(SERIALS)}", "name": tool, "arguments": json.dumps(given)}
        for tool, given in calls
    ] or [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": words}]}]
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS, "total_tokens": INPUT_TOKENS + OUTPUT_TOKENS}
    response = {"id": "resp_1", "model": model}
    return events(
        ("response.created", {"response": response}),
        *(("response.output_item.done", {"item": item}) for item in items),
        ("response.completed", {"response": {**response, "usage": usage}}),
    )


def openai_chat(model: str, calls: Sequence[Call], words: str) -> str:
    functions = [{"name": call.tool, "arguments": json.dumps(call.input)} for call in calls]
    wanted = [
        {"index": i, "id": f"call_{next(SERIALS)}", "type": "function", "function": f} for i, f in enumerate(functions)
    ]
    delta: Json = {"role": "assistant", "tool_calls": wanted} if calls else {"role": "assistant", "content": words}
    choice = {"index": 0, "delta": delta, "finish_reason": "tool_calls" if calls else "stop"}
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    chunk = {"id": "chat_1", "model": model, "choices": [choice], "usage": usage}
    return f"data: {json.dumps(chunk)}\n\ndata: [DONE]\n\n"


def gemini_content(model: str, calls: Sequence[Call], words: str) -> str:
    parts: list[Json] = [
        {"functionCall": {"id": f"call_{next(SERIALS)}", "name": call.tool, "args": call.input}} for call in calls
    ] or [{"text": words}]
    candidate = {"index": 0, "content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    usage = {
        "promptTokenCount": INPUT_TOKENS,
        "candidatesTokenCount": OUTPUT_TOKENS,
        "totalTokenCount": INPUT_TOKENS + OUTPUT_TOKENS,
    }
    return f"data: {json.dumps({'candidates': [candidate], 'usageMetadata': usage, 'modelVersion': model})}\n\n"


STREAMS: dict[str, Callable[[str, Sequence[Call], str], str]] = {
    "/v1/messages": anthropic_messages,
    "/v1/responses": openai_responses,
    "/v1/chat/completions": openai_chat,
    "streamGenerateContent": gemini_content,
}


def strings(value: Any) -> Iterator[str]:
    """Every string in some JSON, in order."""
    pending = [value]
    while pending:
        match pending.pop():
            case str(text):
                yield text
            case list(items):
                pending += reversed(items)
            case dict(fields):
                pending += reversed(fields.values())


class Model(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Json] = []
        self.authorization: str | None = None
        # The reply to a request. With no calls it is the short answer, and text is said as it is.
        self.script: Callable[[Json], Sequence[Call] | Refusal | str] = lambda _: ()

    def texts(self) -> Iterator[str]:
        """Every string of every request, in order."""
        return strings(self.requests)


class Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        # Gemini's path is `/v1beta/models/MODEL:METHOD`, and its request names no model.
        path, _, method = urlsplit(self.path).path.partition(":")
        stream = STREAMS.get(method or path)
        if stream is None:
            self.send_error(404)
            return
        request = {"model": path.rpartition("/")[2], **json.loads(body)}
        self.server.requests.append(request)
        self.server.authorization = self.headers["Authorization"] or self.headers["x-goog-api-key"]
        reply = self.server.script(request)
        if isinstance(reply, Refusal):
            error = {"type": "error", "error": {"type": reply.kind, "message": reply.message}}
            status, kind, text = reply.status, "application/json", json.dumps(error)
        else:
            calls, words = ((), reply) if isinstance(reply, str) else (reply, ANSWER)
            status, kind, text = 200, "text/event-stream", stream(request["model"], calls, words)
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: Any) -> None:
        """Stay silent."""


@contextmanager
def serve() -> Iterator[Model]:
    with Model() as model:
        threading.Thread(target=model.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield model
        finally:
            model.shutdown()
