import asyncio
import json
import sys

from conftest import ROOT
from mcp import Client, StdioServerParameters

from funql_app import mcp_server


def call_tools(data, *calls):
    """Return the tools and the result of each call, from a real `funql mcp`."""

    async def run_session():
        command = StdioServerParameters(command=sys.executable, args=["-m", "funql_app", "mcp", str(data)])
        async with Client(command) as client:
            return (await client.list_tools()).tools, [await client.call_tool(*call) for call in calls]

    tools, results = asyncio.run(run_session())
    return tools, [item.content[0].text if item.is_error else json.loads(item.content[0].text) for item in results]


def test_an_agent_describes_asks_and_runs():
    tools, (database, table, answer, result, bad_form, bad_table, bad_id) = call_tools(
        ROOT / "examples/shop",
        ("describe", {}),
        ("describe", {"table": "products"}),
        ("ask", {"question": "how many products are there?"}),
        ("run", {"form": "by(count, group(category, products))"}),
        ("run", {"form": "card(prodcts)"}),
        ("describe", {"table": "../orders.csv"}),
        ("ask", {"question": "and orders?", "follows": 9}),
    )
    assert {tool.name: tool.annotations.read_only_hint for tool in tools} == dict.fromkeys(
        ("describe", "ask", "run"), True
    )
    assert "orders.customer_id -> customers.customer_id" in database["keys"]
    assert (table["rows"], answer["rows"], answer["answer_id"]) == (4, [["4"]], 1)
    assert result["headers"] == ["category", "count"]
    assert ("products" in bad_form, "no such table" in bad_table, "answer_id" in bad_id) == (True, True, True)


def test_a_question_follows_the_answer_that_it_names():
    _, (*_, follow_up) = call_tools(
        ROOT / "examples/orders.csv",
        ("ask", {"question": "total qty of Kitchen orders"}),
        ("ask", {"question": "how many orders are there?"}),
        ("ask", {"question": "and Garden?", "follows": 1}),
    )
    assert follow_up["rows"] == [["24"]]


def test_results_are_bounded(tmp_path):
    (path := tmp_path / "long.csv").write_text("n,text\n" + "".join(f"{i},{'x' * 5000}{i}\n" for i in range(400)))
    _, (first, last, refusal) = call_tools(
        path,
        ("run", {"form": "all", "limit": mcp_server.MAX_ROWS}),
        ("run", {"form": "n(all)", "offset": 399}),
        ("run", {"form": "all", "limit": 10**6}),
    )
    assert (first["row_count"], first["is_truncated"], last["rows"], last["is_truncated"]) == (
        400,
        True,
        [["399"]],
        False,
    )
    assert len(json.dumps(first)) < 1.1 * mcp_server.MAX_RESULT_CHARACTERS
    assert "limit" in refusal
