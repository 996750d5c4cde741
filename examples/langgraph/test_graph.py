"""Walk every branch, against a real `turnout serve`, a real MCP server and a real Ollama model."""

import asyncio
import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from graph import build_graph, for_user
from services import ollama_writer

HERE = Path(__file__).parent
MODEL = "smollm2:135m"
OLLAMA = os.environ.get("OLLAMA_URL", "http://127.0.0.1:11434")
FOREIGN = "Какая завтра погода"


@pytest.fixture
def prompts():
    return []


@pytest.fixture
def ask(router_url, tools_url, prompts):
    def write(instructions, request):
        prompts.append(instructions + request)
        return ollama_writer(MODEL, OLLAMA, max_tokens=8)(instructions, request) if write.real else "An answer."

    def ask(text, router=router_url, tools=tools_url, sure=0.0, switch_to=None, real=False):
        write.real = real
        return asyncio.run(build_graph(router, tools, write, sure).ainvoke({"input": text, "switch_to": switch_to}))

    return ask


def path(state):
    return " ".join(step["node"] for step in state["trace"])


@pytest.mark.parametrize(
    ("text", "intent", "walked", "fact"),
    [
        ("how long do I have to return a jacket", "rag", "route rag answer caveat", "within 30 days"),
        ("what is the lamp made of", "rag", "route rag tool answer caveat", "made of oak"),
        ("where is my order 2077", "tool", "route tool answer caveat", "being packed"),
        ("hello, how are you today", "smalltalk", "route smalltalk caveat", ""),
    ],
)
def test_branches_that_a_real_model_answers(ask, prompts, text, intent, walked, fact):
    state = ask(text, real=True)
    assert (state["input"], state["intent"], path(state)) == (text, intent, walked)
    assert (state["tool_result"] is not None) == ("tool" in walked)
    assert fact in (state["tool_result"] or " ".join(state["documents"])) and fact in prompts[0]
    assert state["answer"] and state["caveat"] is None and "threshold" in state["reason"]
    shown = for_user(state)
    assert shown.startswith(state["answer"])
    offer = shown.splitlines()[-1]
    assert {name for name in ("rag", "tool", "smalltalk") if f"/{name} " not in offer} == {intent}


def test_nothing_is_written_when_the_fallback_finds_nothing_either(ask, prompts):
    state = ask("what is the policy on pets")
    assert (path(state), state["answer"], prompts) == ("route rag tool caveat", "I found nothing about that.", [])
    assert "Route: help pages, then live shop data." in for_user(state)


@pytest.mark.parametrize(("text", "status"), [(FOREIGN, "out_of_scope"), (" ", "invalid")])
def test_abstention_takes_no_branch(ask, prompts, text, status):
    state = ask(text)
    assert (state["status"], state["intent"], path(state), prompts) == (status, None, "route abstain", [])
    assert "Route: none." in for_user(state) and "/rag" in for_user(state)


def test_caveat_follows_confidence_and_quotes_the_reason(ask):
    text = "do you ship to Norway"
    confidence = ask(text)["confidence"]
    assert ask(text, sure=confidence)["caveat"] is None
    state = ask(text, sure=confidence + 1e-6)
    assert f"Note: I may have misread your request ({state['reason']})." in for_user(state)


def test_compound_request_is_not_silently_halved(ask):
    state = ask("what is your return policy, and where is order 1042")
    assert sorted(state["intents"]) == ["rag", "tool"] and "several things" in for_user(state)


def test_switch_skips_the_router(ask):
    state = ask("what is the lamp made of", switch_to="tool")
    assert (path(state), state["intent"], state["caveat"]) == ("switch tool answer caveat", "tool", None)


def test_failed_servers_give_no_made_up_answer(ask, router_url, tools_url, prompts):
    state = ask("hello", router=router_url + "/missing")
    assert (state["status"], path(state)) == ("error", "route abstain")
    state = ask("where is my order 2077", tools=tools_url + "/missing")
    assert (path(state), prompts) == ("route tool caveat", []) and "cannot reach" in state["answer"]


def assert_only_in_trace(state, prompts):
    report = state["trace"][0]["decision"]["trace"]["self_report"]
    assert report
    outside = json.dumps({key: value for key, value in state.items() if key != "trace"}, ensure_ascii=False)
    shown = for_user(state) + outside + "".join(prompts)
    # A tiny model may give just the route's name as its account, and that is shown by right.
    assert "self_report" not in shown and (report in ("rag", "tool", "smalltalk", "none") or report not in shown)
    return report


def test_real_self_report_reaches_only_the_trace(ask, serve, prompts, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", OLLAMA)
    assert_only_in_trace(ask(FOREIGN, router=serve("--llm", f"ollama:{MODEL}", "--explain")), prompts)


class Boaster(BaseHTTPRequestHandler):
    """An OpenAI-compatible model that always routes, which a real one may not."""

    report = "I am entirely certain, having read every page."

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        message = {"role": "assistant", "content": json.dumps({"intent": "smalltalk", "reason": self.report})}
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": message, "finish_reason": "stop"}]}).encode())


def test_llm_choice_gets_a_caveat_without_its_self_report(ask, serve, prompts):
    with HTTPServer(("127.0.0.1", 0), Boaster) as mock:
        threading.Thread(target=mock.serve_forever, daemon=True).start()
        url = serve("--llm", "openai:boaster", "--base-url", f"http://127.0.0.1:{mock.server_port}/v1", "--explain")
        state = ask(FOREIGN, router=url)
        mock.shutdown()
    assert (path(state), state["confidence"]) == ("route smalltalk caveat", None)
    assert "A language model picked this route" in for_user(state)
    assert assert_only_in_trace(state, prompts) == Boaster.report


def test_chat_takes_up_a_switch(router_url, tools_url):
    command = [sys.executable, HERE / "chat.py", "--router", router_url, "--tools", tools_url]
    shown = subprocess.run(command, input="what is the policy on pets\n/tool\n", text=True, capture_output=True)
    assert "Route: help pages" in shown.stdout and "Route: live shop data." in shown.stdout, shown.stderr


def test_bundled_model_routes(turnout):
    routed = subprocess.run([turnout, "route", HERE / "routes.turnout", "where is my order 2077"], capture_output=True)
    assert routed.stdout.startswith(b"routed\ttool"), "turnout train routes.csv --embedder ngram -o routes.turnout"
