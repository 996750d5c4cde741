"""Talk to the graph: one request a line, or /rag, /tool or /smalltalk to send the last one another way."""

import argparse
import asyncio
import json
import sys

from graph import ROUTES, build_graph, for_user
from services import ollama_writer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--router", default="http://127.0.0.1:8080", help="address of turnout serve")
    parser.add_argument("--tools", default="http://127.0.0.1:8081/mcp", help="address of tool_server.py")
    parser.add_argument("--ollama", default="http://127.0.0.1:11434", help="address of Ollama")
    parser.add_argument("--model", default="smollm2:1.7b", help="the Ollama model that writes the answers")
    parser.add_argument("--trace", action="store_true", help="print each trace to stderr, for developers")
    args = parser.parse_args()

    graph = build_graph(args.router, args.tools, ollama_writer(args.model, args.ollama))
    request = ""
    for line in map(str.strip, sys.stdin):
        switch_to = line[1:] if request and line.startswith("/") and line[1:] in ROUTES else None
        request = request if switch_to else line
        state = asyncio.run(graph.ainvoke({"input": request, "switch_to": switch_to}))
        print(for_user(state), end="\n\n", flush=True)
        if args.trace:
            print(json.dumps(state["trace"], ensure_ascii=False), file=sys.stderr)


if __name__ == "__main__":
    main()
