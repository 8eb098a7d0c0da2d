"""with_agents_sdk.py chat|responses [stream]"""

import asyncio
import sys

from agents import Agent, OpenAIProvider, RunConfig, Runner, function_tool
from ferries import INSTRUCTIONS, QUESTION, finish, timetable
from openai import AsyncOpenAI

clerk = Agent(name="Ferries", model="m", instructions=INSTRUCTIONS, tools=[function_tool(timetable)])
desk = Agent(
    name="Desk", model="m", instructions="You are the front desk. Pass questions on.", handoffs=[clerk]
)


async def main():
    async with AsyncOpenAI() as client:
        provider = OpenAIProvider(openai_client=client, use_responses="responses" in sys.argv)
        config = RunConfig(model_provider=provider)
        if "stream" not in sys.argv:
            return await Runner.run(desk, QUESTION, run_config=config)
        result = Runner.run_streamed(desk, QUESTION, run_config=config)
        async for _ in result.stream_events():
            pass
        return result


finish(asyncio.run(main()).final_output)
