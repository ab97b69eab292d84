"""Save the tools of a server that is built on the official MCP SDK, and exit 1 if they differ from what the SDK's client lists.

Run it with a Python that has the SDK: pip install 'mcp>=2,<3'. With --serve, this file is that server.
"""

import argparse
import asyncio
import json
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from mcp import ClientSession, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from scripts.common.command import ROOT, Routeval, find_binary

TOOLS, PAGE = 250, 40
SERVE = [sys.executable, "-m", "scripts.conformance.mcp_tools", "--serve"]


def tool(number: int) -> types.Tool:
    schema = {"type": "object", "properties": {"depth": {"type": "number", "maximum": number + 0.5}}}
    fields = {
        "name": f"harbour.tide_{TOOLS - number}",
        "description": f'Tell the "Höhe" 潮 at pier {number}.\r\nIn metres.',
        "inputSchema": schema,
        "_meta": {"anthropic/alwaysLoad": number == 0},
    }
    return types.Tool.model_validate(fields)


async def list_tools(_: Any, params: Any) -> types.ListToolsResult:
    start = int(params.cursor) if params and params.cursor else 0
    end = min(start + PAGE, TOOLS)
    page = [tool(number) for number in range(start, end)]
    return types.ListToolsResult(tools=page, next_cursor=str(end) if end < TOOLS else None)


async def serve() -> None:
    server = Server("tides", on_list_tools=list_tools)
    async with stdio_server() as (reader, writer):
        await server.run(reader, writer, server.create_initialization_options())


async def listed_by_the_sdk() -> list[dict[str, Any]]:
    command = StdioServerParameters(command=SERVE[0], args=SERVE[1:], cwd=ROOT)
    async with stdio_client(command) as (reader, writer), ClientSession(reader, writer) as session:
        await session.initialize()
        page = await session.list_tools()
        tools = list(page.tools)
        while page.next_cursor:
            page = await session.list_tools(params=types.PaginatedRequestParams(cursor=page.next_cursor))
            tools += page.tools
    return [one.model_dump(by_alias=True, exclude_none=True) for one in sorted(tools, key=lambda one: one.name)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, help="the routeval to try (default: build it for release)")
    parser.add_argument("--serve", action="store_true", help="be the server")
    arguments = parser.parse_args()
    if arguments.serve:
        return asyncio.run(serve())
    binary, expected = find_binary(arguments.binary), asyncio.run(listed_by_the_sdk())
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "tools-list.json")
        subprocess.run([binary, "import", "--mcp", shlex.join(SERVE), "--into", path], cwd=ROOT, check=True)
        saved = json.loads(path.read_text(encoding="utf-8"))["tools"]
        loaded = Routeval(binary).json("list", path)["skills"]
    checks = {
        f"all {TOOLS} tools are saved, from pages of {PAGE}": len(saved) == TOOLS,
        "each is what the SDK's client lists": saved == expected,
        "each is loaded with its name and description": [(one["id"], one["description"]) for one in loaded]
        == [(one["name"], one["description"]) for one in expected],
    }
    for check, holds in checks.items():
        print("ok  " if holds else "FAIL", check)
    sys.exit(0 if all(checks.values()) else 1)


if __name__ == "__main__":
    main()
