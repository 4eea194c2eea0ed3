"""One shop agent in each framework, on the framework's own fake model.

A script is the model's replies: a list of (tool, order) calls, a final text, or an exception to raise. Each task has
its own, so one agent can serve several runs at once. Order 0 makes a tool crash.
"""

import asyncio
from collections import defaultdict
from types import SimpleNamespace

import agents
import pydantic_ai
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, SystemMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import ToolException, tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from hardwon.integrations.langchain import HardwonMiddleware
from hardwon.integrations.openai_agents import HardwonRunner
from hardwon.integrations.pydantic_ai import HardwonCapability

INSTRUCTIONS = "You work in a shop."
REFUSAL = "409 order not settled"


def refunding(order):
    return [[("refund", order)], [("settle", order)], [("refund", order)], "Done."]


class Shop:
    def __init__(self):
        self.scripts, self.turns, self.settled = {}, defaultdict(int), set()
        self.instructions, self.results = {}, {}

    def tools(self, refusal):
        def refund(order: int) -> str:
            """Refunds an order."""
            if order == 0:
                raise ZeroDivisionError("the till is broken")
            if order not in self.settled:
                raise refusal(REFUSAL)
            return "refunded"

        def settle(order: int) -> str:
            """Settles an order."""
            self.settled.add(order)
            return "ok"

        return [refund, settle]

    def reply(self, task, instructions, results):
        """Notes what the model was sent, and gives calls as (id, tool, arguments)."""
        self.instructions[task], self.results[task] = instructions, results
        turn = self.turns[task]
        self.turns[task] += 1
        reply = self.scripts[task][turn]
        if isinstance(reply, BaseException):
            raise reply
        if isinstance(reply, str):
            return reply
        return [(f"c{turn}-{n}", name, {"order": order}) for n, (name, order) in enumerate(reply)]

    def run(self, task, script, mode="sync", customer=None):
        self.scripts[task] = script
        return self.sync(task, customer) if mode == "sync" else asyncio.run(getattr(self, mode)(task, customer))


class PydanticShop(Shop):
    customer = staticmethod(lambda ctx: ctx.deps)
    output = staticmethod(lambda result: result.output)

    def __init__(self, store, **options):
        super().__init__()
        self.agent = pydantic_ai.Agent(
            FunctionModel(self._respond, stream_function=self._stream),
            instructions=INSTRUCTIONS,
            tools=self.tools(pydantic_ai.ModelRetry),
            capabilities=[HardwonCapability(store, **options)],
        )

    def _reply(self, messages, info):
        parts = [part for message in messages for part in message.parts]
        task = next(p.content for p in reversed(parts) if p.part_kind == "user-prompt" and p.content in [*self.scripts])
        return self.reply(task, info.instructions, [p.content for p in parts if p.part_kind == "tool-return"])

    def _respond(self, messages, info):
        reply = self._reply(messages, info)
        if isinstance(reply, str):
            return pydantic_ai.ModelResponse([pydantic_ai.TextPart(reply)])
        return pydantic_ai.ModelResponse([pydantic_ai.ToolCallPart(name, args, id) for id, name, args in reply])

    async def _stream(self, messages, info):
        parts = self._respond(messages, info).parts
        if parts[0].part_kind == "text":
            yield parts[0].content
        else:
            yield {n: DeltaToolCall(part.tool_name, part.args_as_json_str()) for n, part in enumerate(parts)}

    def sync(self, task, customer):
        return self.agent.run_sync(task, deps=customer).output

    async def awaited(self, task, customer):
        return (await self.agent.run(task, deps=customer)).output

    async def streamed(self, task, customer):
        async with self.agent.run_stream(task, deps=customer) as stream:
            return await stream.get_output()


class LangChainShop(Shop):
    customer = staticmethod(lambda runtime: runtime.context.customer)
    output = staticmethod(lambda state: state["messages"][-1].text)

    def __init__(self, store, **options):
        super().__init__()
        shop = self

        class Model(GenericFakeChatModel):
            def bind_tools(self, tools, **_):
                return self

            def _generate(self, messages, *_, **__):
                return ChatResult(generations=[ChatGeneration(message=shop._respond(messages))])

        self.model = Model(messages=iter(()), disable_streaming=True)
        self.toolkit = [tool(function) for function in self.tools(ToolException)]
        self.toolkit[0].handle_tool_error = True
        self.memory = HardwonMiddleware(store, **options)
        self.agent = self.build()

    def build(self, *middleware, **options):
        middleware = [self.memory, *middleware]
        return create_agent(self.model, self.toolkit, system_prompt=INSTRUCTIONS, middleware=middleware, **options)

    def _respond(self, messages):
        task = next(m.text for m in reversed(messages) if m.type == "human")
        reply = self.reply(task, messages[0].text, [m.text for m in messages if m.type == "tool"])
        if isinstance(reply, str):
            return AIMessage(reply)
        return AIMessage("", tool_calls=[{"id": id, "name": name, "args": args} for id, name, args in reply])

    def _call(self, task, customer):
        return {"input": {"messages": [("user", task)]}, "context": SimpleNamespace(customer=customer)}

    def sync(self, task, customer):
        return self.output(self.agent.invoke(**self._call(task, customer)))

    async def awaited(self, task, customer):
        return self.output(await self.agent.ainvoke(**self._call(task, customer)))

    async def streamed(self, task, customer):
        chunks = [chunk async for chunk in self.agent.astream(**self._call(task, customer), stream_mode="updates")]
        return self.output(chunks[-1]["model"])


class LangGraphShop(LangChainShop):
    def build(self, **options):
        def think(state, notes):
            system = SystemMessage(f"{INSTRUCTIONS}\n\n{notes}".strip())
            return {"messages": [self.model.invoke([system, *state["messages"]])]}

        async def athink(state):
            return think(state, await self.memory.aprompt(state))

        wrappers = {"wrap_tool_call": self.memory.wrap_tool_call, "awrap_tool_call": self.memory.awrap_tool_call}
        graph = StateGraph(MessagesState)
        graph.add_node("model", RunnableLambda(lambda state: think(state, self.memory.prompt(state)), athink))
        graph.add_node("tools", ToolNode(self.toolkit, **wrappers))
        graph.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
        return graph.compile(**options)


class OpenAIShop(Shop):
    customer = staticmethod(lambda context: context)
    output = staticmethod(lambda result: result.final_output)

    def __init__(self, store, **options):
        super().__init__()
        refund, settle = self.tools(ValueError)

        toolkit = [agents.function_tool(refund), agents.function_tool(settle)]
        self.crashing = agents.function_tool(refund, failure_error_function=None)
        model = ScriptedModel([ModelStep.respond(self._respond) for _ in range(40)])
        self.agent = agents.Agent(name="shop", instructions=INSTRUCTIONS, tools=toolkit, model=model)
        self.runner = HardwonRunner(store, **options)
        self.options = {"run_config": {"tracing_disabled": True}}

    def _respond(self, call):
        task = next((i["content"] for i in reversed(call.input) if i.get("role") == "user"), [*self.scripts][-1])
        reply = self.reply(task, call.system_instructions, [i["output"] for i in call.input if "output" in i])
        if isinstance(reply, str):
            return [assistant_message(reply)]
        return [function_call(name, args, call_id=id) for id, name, args in reply]

    def sync(self, task, customer):
        return self.runner.run_sync(self.agent, task, context=customer, **self.options).final_output

    async def awaited(self, task, customer):
        return (await self.runner.run(self.agent, task, context=customer, **self.options)).final_output

    async def streamed(self, task, customer):
        result = self.runner.run_streamed(self.agent, task, context=customer, **self.options)
        async for _ in result.stream_events():
            pass
        return result.final_output
