import json

MISSING = "Exit code 1\n/usr/bin/python: No module named pytest"
FAILING, WORKING = "python -m pytest tests/test_cart.py", "bin/test tests/test_cart.py"


class Claude:
    """Writes a transcript and sends events, as Claude Code does."""

    def __init__(self, folder, id, send):
        self.id, self.send, self.cwd, self.path = id, send, "/src/shop", folder / f"{id}.jsonl"
        self.count, self.extra = 0, {}

    def event(self, name, **fields):
        common = {"session_id": self.id, "transcript_path": str(self.path), "cwd": self.cwd, "hook_event_name": name}
        output = (self.send(common | fields) or {}).get("hookSpecificOutput")
        assert output is None or output["hookEventName"] == name
        return output["additionalContext"] if output else ""

    def write(self, role, content):
        self.note(role, message={"role": role, "content": content})

    def note(self, kind, **fields):
        self.count += 1
        record = {"type": kind, "sessionId": self.id, "uuid": str(self.count), "cwd": self.cwd, **self.extra}
        with self.path.open("a") as file:
            print(json.dumps(record | fields), file=file)

    def ask(self, prompt):
        context = self.event("UserPromptSubmit", prompt=prompt)
        self.write("user", prompt)
        return context

    def bash(self, line, error=None):
        id, call = f"toolu_{self.count}", {"command": line}
        self.write("assistant", [{"type": "tool_use", "id": id, "name": "Bash", "input": call}])
        hint = error and self.event("PostToolUseFailure", tool_name="Bash", tool_input=call, error=error)
        result = {"type": "tool_result", "tool_use_id": id, "content": error or "3 passed", "is_error": bool(error)}
        self.write("user", [result])
        return hint

    def stop(self, name="Stop"):
        self.write("assistant", [{"type": "text", "text": "Done."}])
        self.event(name)

    def run_the_tests(self):
        shown = self.ask("Run the cart's tests"), self.bash(FAILING, MISSING)
        self.bash(WORKING)
        self.stop()
        return shown
