"""A shop assistant that turnout routes among rag, tool and smalltalk."""

from collections.abc import Callable
from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph
from services import call_tool, retrieve
from turnout_node import ABSTAIN, RouterState, intent_edge, router_node

ROUTES = {"rag": "help pages", "tool": "live shop data", "smalltalk": "small talk"}


class State(RouterState, total=False):
    # Set by the user to take up an offer to switch.
    switch_to: str | None
    documents: list[str]
    tool_result: str | None
    caveat: str | None
    answer: str


class Question(TypedDict, total=False):
    input: str
    switch_to: str | None


def begin(state: State) -> State:
    """Clear what a checkpointer kept of the last turn, and apply the user's own choice of route."""
    fresh: State = {"documents": [], "tool_result": None, "caveat": None, "answer": "", "switch_to": None}
    if (choice := state.get("switch_to")) not in ROUTES:
        return {**fresh, "status": "new"}
    return {
        **fresh,
        "status": "switched",
        "intent": choice,
        "intents": [str(choice)],
        "confidence": None,
        "reason": "the user chose this route",
        "alternatives": [],
        "trace": [{"node": "switch", "intent": choice}],
    }


def rag(state: State) -> State:
    documents = retrieve(state["input"])
    return {"documents": documents, "trace": [{"node": "rag", "found": len(documents)}]}


def abstain(state: State) -> State:
    answers = {
        "invalid": "Please send a request that is neither empty nor very long.",
        "error": "I cannot route requests at the moment.",
    }
    answer = answers.get(state["status"], "I am not sure that I can help with that.")
    return {"answer": answer, "trace": [{"node": ABSTAIN}]}


def caveat_for(state: State, sure: float) -> str | None:
    if state["status"] != "routed" or state["intent"] not in ROUTES:
        return None
    if len(state["intents"]) > 1:
        return "You seem to ask several things, and I answered one."
    if (confidence := state["confidence"]) is None:
        return f"A language model picked this route, so it may be wrong ({state['reason']})."
    return f"I may have misread your request ({state['reason']})." if confidence < sure else None


def build_graph(
    router_url: str, tools_url: str, write: Callable[[str, str], str], sure: float = 0.9
) -> CompiledStateGraph:
    """`write(instructions, request)` writes an answer. One routed with less confidence than `sure` gets a caveat."""

    async def tool(state: State) -> State:
        try:
            result = await call_tool(tools_url, "look_up", {"question": state["input"]})
        except Exception as error:  # The MCP client raises groups of transport and protocol errors.
            return {"answer": "I cannot reach the shop's data.", "trace": [{"node": "tool", "error": repr(error)}]}
        if not result:
            return {"answer": "I found nothing about that.", "trace": [{"node": "tool", "found": False}]}
        return {"tool_result": result, "trace": [{"node": "tool", "found": True}]}

    def answer(state: State) -> State:
        facts = "\n".join(state["documents"]) or state["tool_result"]
        instructions = f"You are a shop's assistant. Answer in one sentence, using only these facts:\n{facts}"
        return {"answer": write(instructions, state["input"]), "trace": [{"node": "answer"}]}

    def smalltalk(state: State) -> State:
        instructions = "You are a shop's friendly assistant. Reply in one short sentence."
        return {"answer": write(instructions, state["input"]), "trace": [{"node": "smalltalk"}]}

    def add_caveat(state: State) -> State:
        caveat = caveat_for(state, sure)
        return {"caveat": caveat, "trace": [{"node": "caveat", "added": caveat is not None}]}

    by_intent = intent_edge(ROUTES)
    graph = StateGraph(State, input_schema=Question)
    graph.add_node("begin", begin)
    graph.add_node("route", router_node(router_url))
    graph.add_node("rag", rag)
    graph.add_node("tool", tool)
    graph.add_node("smalltalk", smalltalk)
    graph.add_node(ABSTAIN, abstain)
    graph.add_node("answer", answer)
    graph.add_node("caveat", add_caveat)

    graph.add_edge(START, "begin")
    graph.add_conditional_edges(
        "begin", lambda state: by_intent(state) if state["status"] == "switched" else "route", ["route", *ROUTES]
    )
    graph.add_conditional_edges("route", by_intent, [*ROUTES, ABSTAIN])
    graph.add_conditional_edges("rag", lambda state: "answer" if state["documents"] else "tool", ["answer", "tool"])
    graph.add_conditional_edges(
        "tool", lambda state: "answer" if state["tool_result"] else "caveat", ["answer", "caveat"]
    )
    graph.add_edge("answer", "caveat")
    graph.add_edge("smalltalk", "caveat")
    graph.add_edge("caveat", END)
    graph.add_edge(ABSTAIN, END)
    return graph.compile()


def for_user(state: State) -> str:
    """Return all that the user sees: the answer, the route and an offer to switch. It never reads the trace."""
    intent = state["intent"]
    lines = [state["answer"]]
    if state["caveat"]:
        lines.append(f"Note: {state['caveat']}")
    taken = ROUTES.get(intent or "", "none")
    if intent == "rag" and not state["documents"]:
        taken += f", then {ROUTES['tool']}"
    ranked = dict.fromkeys([*state["intents"], *state["alternatives"], *ROUTES])
    offers = [f"/{name} for {ROUTES[name]}" for name in ranked if name in ROUTES and name != intent]
    lines.append(f"Route: {taken}. To switch, type {' or '.join(offers)}.")
    return "\n".join(lines)
