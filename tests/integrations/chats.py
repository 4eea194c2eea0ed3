"""A chat with the shop's agent in each framework.

Each turn gets a new adapter, and only what the framework itself serialises, as on a server with many processes.
"""

import asyncio
import json

import agents
import pydantic_ai
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic_ai.messages import ModelMessagesTypeAdapter

from hardwon.integrations.langchain import HardwonMiddleware
from hardwon.integrations.openai_agents import HardwonRunner
from hardwon.integrations.pydantic_ai import HardwonCapability
from tests.integrations.shops import INSTRUCTIONS, LangChainShop, OpenAIShop, PydanticShop

SCOPES = ["service:shop"]


class Chat:
    """`requests` holds the instructions and the user's messages of each call to the model."""

    def __init__(self, store, *, approval=False, **options):
        self.store, self.options, self.approval = store, {"scopes": SCOPES, **options}, approval
        self.shop, self.replies, self.requests, self.history = self.kind(store), [], [], None
        self.shop.reply, self.approves = self.reply, True

    def reply(self, task, instructions, results):
        self.requests.append((instructions, self.sent))
        reply = self.replies.pop(0)
        if isinstance(reply, str):
            return reply
        return [(f"c{len(self.requests)}", name, {"order": order}) for name, order in reply]

    def say(self, text, *replies):
        """None in place of the text answers for the call that waits. Returns the run's id."""
        self.replies += replies
        self.shop.scripts.setdefault(text, None)
        return self.turn(text)


class PydanticChat(Chat):
    kind = PydanticShop

    def turn(self, text):
        def respond(messages, info):
            self.sent = [
                part.content for message in messages for part in message.parts if part.part_kind == "user-prompt"
            ]
            return self.shop._respond(messages, info)

        memory = HardwonCapability(self.store, **self.options)
        refund, settle = self.shop.tools(pydantic_ai.ModelRetry)
        agent = pydantic_ai.Agent(
            pydantic_ai.models.function.FunctionModel(respond),
            instructions=INSTRUCTIONS,
            tools=[refund, pydantic_ai.Tool(settle, requires_approval=self.approval)],
            capabilities=[memory],
            output_type=[str, pydantic_ai.DeferredToolRequests],
        )
        history = self.history and ModelMessagesTypeAdapter.validate_json(self.history)
        approved = (
            None
            if text
            else pydantic_ai.DeferredToolResults(approvals={history[-1].parts[0].tool_call_id: self.approves})
        )
        result = agent.run_sync(text, message_history=history, deferred_tool_results=approved)
        self.history = result.all_messages_json()
        return memory.run_id(result)


class LangChainChat(Chat):
    kind = LangChainShop

    def turn(self, text):
        def respond(messages):
            self.sent = [message.text for message in messages if message.type == "human"]
            return LangChainShop._respond(self.shop, messages)

        self.history = self.history or InMemorySaver()
        self.shop._respond, self.shop.memory = respond, HardwonMiddleware(self.store, **self.options)
        agent = self.shop.build(
            *[HumanInTheLoopMiddleware({"settle": True})] * self.approval, checkpointer=self.history
        )
        given = (
            {"messages": [("user", text)]}
            if text
            else Command(resume={"decisions": [{"type": "approve" if self.approves else "reject"}]})
        )
        return self.shop.memory.run_id(agent.invoke(given, {"configurable": {"thread_id": "1"}}))


class OpenAIChat(Chat):
    kind = OpenAIShop
    keywords = dict

    def turn(self, text):
        def respond(call):
            self.sent = [item["content"] for item in call.input if item.get("role") == "user"]
            return self.shop._respond(call)

        agent, runner = self.shop.agent, HardwonRunner(self.store, **self.options)
        agent.model = agents.testing.ScriptedModel([agents.testing.ModelStep.respond(respond) for _ in range(9)])
        agent.tools[1].needs_approval = self.approval
        result = runner.run_sync(
            agent, self.input(text) if text else self.approved(), **self.shop.options, **self.keywords()
        )
        self.history, self.state = result.to_input_list(), result.interruptions and result.to_state().to_string()
        return runner.run_id(result)

    def input(self, text):
        return [*json.loads(json.dumps(self.history or [])), {"role": "user", "content": text}]

    def approved(self):
        loop = asyncio.new_event_loop()
        state = loop.run_until_complete(agents.RunState.from_string(self.shop.agent, self.state))
        loop.close()
        (state.approve if self.approves else state.reject)(state.get_interruptions()[0])
        return state


class OpenAISessionChat(OpenAIChat):
    session = None

    def input(self, text):
        return text

    def keywords(self):
        self.session = self.session or agents.SQLiteSession(str(id(self)))
        return {"session": self.session}
