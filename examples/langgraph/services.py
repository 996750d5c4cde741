"""What the branches call: a retriever, an MCP server and an Ollama model."""

import re
from collections.abc import Callable
from pathlib import Path

import httpx
from mcp import Client

# Each paragraph is a line of keywords and a line of text.
PAGES = [page.splitlines() for page in (Path(__file__).parent / "help_pages.txt").read_text("utf-8").split("\n\n")]


def retrieve(question: str, most: int = 2) -> list[str]:
    """Return the help pages that share a keyword with the question. Put your own vector store here."""
    words = set(re.findall(r"\w+", question.lower()))
    scored = [(len(words & set(keywords.split())), text) for keywords, text in PAGES]
    return [text for score, text in sorted(scored, reverse=True)[:most] if score]


async def call_tool(url: str, name: str, arguments: dict[str, str]) -> str:
    async with Client(url, read_timeout_seconds=30) as client:
        result = await client.call_tool(name, arguments)
    text = "\n".join(part.text for part in result.content if part.type == "text")
    if result.is_error:
        raise RuntimeError(text)
    return text


def ollama_writer(model: str, url: str, max_tokens: int = 120) -> Callable[[str, str], str]:
    client = httpx.Client(base_url=url, timeout=180, trust_env=False)

    def write(instructions: str, request: str) -> str:
        messages = [{"role": "system", "content": instructions}, {"role": "user", "content": request}]
        options = {"temperature": 0, "num_predict": max_tokens}
        body = {"model": model, "messages": messages, "stream": False, "options": options}
        reply = client.post("/api/chat", json=body)
        if reply.is_error:
            raise RuntimeError(f"Ollama answered {reply.status_code}: {reply.text}")
        return str(reply.json()["message"]["content"]).strip()

    return write
