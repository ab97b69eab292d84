"""A model on loopback that keeps each request and gives the same short answer, in the three agents' protocols."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import urlsplit

Json = dict[str, Any]
ANSWER = "Done."
DUMMY_KEY = "dummy"


def events(*items: tuple[str, Json]) -> str:
    return "".join(f"event: {kind}\ndata: {json.dumps({'type': kind, **body})}\n\n" for kind, body in items)


def anthropic_messages(model: str) -> str:
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage}
    return events(
        ("message_start", {"message": message}),
        ("content_block_start", {"index": 0, "content_block": {"type": "text", "text": ""}}),
        ("content_block_delta", {"index": 0, "delta": {"type": "text_delta", "text": ANSWER}}),
        ("content_block_stop", {"index": 0}),
        ("message_delta", {"delta": {"stop_reason": "end_turn"}, "usage": usage}),
        ("message_stop", {}),
    )


def openai_responses(model: str) -> str:
    item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": ANSWER}]}
    response = {"response": {"id": "resp_1", "model": model}}
    return events(
        ("response.created", response), ("response.output_item.done", {"item": item}), ("response.completed", response)
    )


def openai_chat(model: str) -> str:
    choice = {"index": 0, "delta": {"role": "assistant", "content": ANSWER}, "finish_reason": "stop"}
    return f"data: {json.dumps({'id': 'chat_1', 'model': model, 'choices': [choice]})}\n\ndata: [DONE]\n\n"


STREAMS: dict[str, Callable[[str], str]] = {
    "/v1/messages": anthropic_messages,
    "/v1/responses": openai_responses,
    "/v1/chat/completions": openai_chat,
}


class Model(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests: list[Json] = []

    def texts(self) -> Iterator[str]:
        """Every string of every request, in order."""
        pending: list[Any] = [self.requests]
        while pending:
            match pending.pop():
                case str(text):
                    yield text
                case list(items):
                    pending += reversed(items)
                case dict(fields):
                    pending += reversed(fields.values())


class Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        stream = STREAMS.get(urlsplit(self.path).path)
        if stream is None:
            self.send_error(404)
            return
        request = json.loads(body)
        self.server.requests.append(request)
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        self.wfile.write(stream(request["model"]).encode())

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
