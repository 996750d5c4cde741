"""An MCP server on loopback with a made-up shop's live data. Usage: tool_server.py [PORT]"""

import re
import sys

from mcp.server import MCPServer

ORDERS = {"1042": "shipped, and arrives on Thursday", "2077": "being packed", "3150": "delivered"}
PRODUCTS = {
    "kettle": "The kettle costs 35 euros, holds 1.7 litres and is made of steel. 12 are in stock.",
    "lamp": "The lamp costs 24 euros, takes an E27 bulb and is made of oak. It is out of stock.",
    "backpack": "The backpack costs 59 euros, holds 22 litres and is made of canvas. 3 are in stock.",
}

server = MCPServer("shop", log_level="WARNING")


@server.tool()
def look_up(question: str) -> str:
    """Return what the shop knows now about the orders and products that a question names, or nothing."""
    numbers = dict.fromkeys(re.findall(r"\b\d{4}\b", question))
    facts = [f"Order {number} is {ORDERS.get(number, 'not in our records')}." for number in numbers]
    return "\n".join(facts + [fact for name, fact in PRODUCTS.items() if name in question.lower()])


if __name__ == "__main__":
    server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]) if len(sys.argv) > 1 else 8081)
