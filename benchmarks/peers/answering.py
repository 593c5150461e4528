"""The far end of `Peer.ask`."""

import json
import sys
from collections.abc import Callable


def answer(*functions: Callable[..., None]) -> None:
    by_name = {function.__name__: function for function in functions}
    for line in sys.stdin:
        name, *arguments = json.loads(line)
        by_name[name](*arguments)
        print("done", flush=True)
