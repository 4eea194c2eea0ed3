import io
import sys

from hardwon.integrations import hook_client

if hook_client.is_hook(sys.argv[1:]):  # before the commands are imported, which takes longer than a whole hook
    event = sys.stdin.buffer.read()
    if hook_client.relay(sys.argv[1:], event):
        sys.exit()
    sys.stdin = io.TextIOWrapper(io.BytesIO(event))

from hardwon.cli import main

main()
