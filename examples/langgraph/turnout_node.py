"""A LangGraph node and conditional edge backed by `turnout serve`. Copy this file into your own project."""

import operator
import os
from collections.abc import Callable, Collection
from typing import Annotated, Any, TypedDict

import httpx

ABSTAIN = "abstain"


class RouterState(TypedDict, total=False):
    """Extend this with your graph's own keys."""

    input: str
    status: str
    # None unless the status is "routed": there is no default route.
    intent: str | None
    intents: list[str]
    # None for an LLM's answer, which has no calibrated confidence.
    confidence: float | None
    # A fact that the router observed, never an LLM's words.
    reason: str
    # Other intents to offer, the likeliest first.
    alternatives: list[str]
    # For developers only: it can hold training examples and an LLM's account of itself, which can be false.
    trace: Annotated[list[dict[str, Any]], operator.add]


def router_node(url: str = "http://127.0.0.1:8080", timeout: float = 200) -> Callable[[RouterState], RouterState]:
    """Return a node that routes state["input"]. A server that fails or refuses gives the status "error"."""
    token = os.environ.get("TURNOUT_TOKEN", "").strip()
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    # A proxy from the environment would be sent the texts and the token.
    client = httpx.Client(base_url=url, headers=headers, timeout=timeout, trust_env=False)

    def route(state: RouterState) -> RouterState:
        try:
            decision = client.post("/v1/route", json={"text": state["input"]}).raise_for_status().json()
        except httpx.HTTPError as error:
            decision = {"status": "error", "reason": "the router did not answer", "error": str(error)}
        intents = decision.get("intents", [])
        candidates = [decision.get("guess"), *(other["intent"] for other in decision.get("alternatives", []))]
        return {
            "status": decision["status"],
            "intent": decision.get("intent"),
            "intents": intents,
            "confidence": decision.get("confidence"),
            "reason": decision["reason"],
            "alternatives": [name for name in candidates if name and name not in intents],
            "trace": [{"node": "route", "decision": decision}],
        }

    return route


def intent_edge(branches: Collection[str]) -> Callable[[RouterState], str]:
    """Return an edge to the node named after the intent, or to ABSTAIN when there is no such branch."""

    def choose(state: RouterState) -> str:
        intent = state.get("intent")
        return intent if intent is not None and intent in branches else ABSTAIN

    return choose
