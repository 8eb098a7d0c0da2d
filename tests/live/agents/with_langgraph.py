"""with_langgraph.py chat|responses [stream]"""

import sys

from ferries import INSTRUCTIONS, QUESTION, finish, timetable
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

model = ChatOpenAI(model="m", use_responses_api="responses" in sys.argv).bind_tools([timetable])
graph = StateGraph(MessagesState)
graph.add_node(
    "agent", lambda state: {"messages": model.invoke([("system", INSTRUCTIONS), *state["messages"]])}
)
graph.add_node("tools", ToolNode([timetable]))
graph.add_edge(START, "agent").add_conditional_edges("agent", tools_condition).add_edge("tools", "agent")
modes = ["values", "messages"] if "stream" in sys.argv else ["values"]
events = graph.compile().stream({"messages": [("user", QUESTION)]}, stream_mode=modes)
*_, state = (value for mode, value in events if mode == "values")
finish(state["messages"][-1].text)
