"""What the benches share: a running skep, and a stopwatch."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def session(program: str, warehouse: str) -> Iterator[Callable[[str], None]]:
    """Gives a function that runs a statement, and returns once it has ended."""
    command = [program, "-S", "--warehouse", warehouse, "--hiveconf", "hive.local.time.zone=UTC"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def run(query: str) -> None:
            assert process.stdin and process.stdout
            process.stdin.write(f"{query};\nSET done=1;\nSET done;\n".encode())
            process.stdin.flush()
            if b"done=1\n" not in process.stdout:
                sys.exit(f"skep stopped at: {query}")

        yield run


def best_time(run: Callable[[str], object], query: str, prepare: Callable[[], object] = lambda: None) -> float:
    """The least of four times, in seconds. `prepare` runs before each, and is not timed."""

    def once() -> float:
        prepare()
        start = time.perf_counter()
        run(query)
        return time.perf_counter() - start

    return min(once() for _ in range(4))
