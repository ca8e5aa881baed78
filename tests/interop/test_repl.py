"""The shell, driven through a pseudo-terminal."""

import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time

import pytest


class Shell:
    def __init__(self, tarn):
        self.terminal, other_end = pty.openpty()
        fcntl.ioctl(other_end, termios.TIOCSWINSZ, struct.pack("4H", 24, 60, 0, 0))
        self.process = subprocess.Popen(
            ["setsid", "--ctty", tarn.program, "sql", "-w", tarn.warehouse],
            stdin=other_end,
            stdout=other_end,
            stderr=other_end,
            env={**os.environ, "HOME": str(tarn.folder), "TERM": "xterm", "NO_COLOR": "1"},
        )
        os.close(other_end)
        self.unread = b""
        self.until("tarn> ")

    def until(self, text):
        """What was printed before the next `text`."""
        deadline = time.monotonic() + 30
        while text.encode() not in self.unread:
            assert select.select([self.terminal], [], [], max(deadline - time.monotonic(), 0))[0], self.unread
            self.unread += os.read(self.terminal, 65536)
        before, self.unread = self.unread.split(text.encode(), 1)
        return before.decode()

    def type(self, keys):
        os.write(self.terminal, keys.encode())

    def ask(self, keys):
        self.type(keys)
        answer = self.until("Time: ")
        self.until("tarn> ")
        return answer

    def quit(self):
        self.type("quit\n")
        assert self.process.wait(timeout=30) == 0


@pytest.fixture
def start_shell(tarn):
    shells = []

    def start():
        shells.append(Shell(tarn))
        return shells[-1]

    yield start
    for shell in shells:
        shell.process.kill()
        shell.process.wait()
        os.close(shell.terminal)


def test_statements_span_lines_and_errors_do_not_end_the_shell(start_shell):
    shell = start_shell()
    shell.type("SELECT 'a;\n")
    shell.until("... ")
    assert "│      3 │" in shell.ask("' = '' AS same,\n\tCAST(1 + 2 AS BIGINT) AS n;\n")
    shell.type("SELECT nope;\n")
    shell.until("[UNRESOLVED_COLUMN")
    assert "│  42 │" in shell.ask("SELECT 6 * 7 AS n;\n")
    shell.quit()


def test_completion_of_keywords_tables_and_columns(tarn, start_shell):
    tarn.sql("CREATE TABLE pageviews AS SELECT 41 AS visitor_count")
    assert "│  42 │" in start_shell().ask("FROM pagev\t sele\t visitor_\t + 1 AS n;\n")


def test_history_outlasts_the_shell(tarn, start_shell):
    shell = start_shell()
    shell.ask("SELECT 40\n+ 2 AS n;\n")
    shell.quit()
    assert (tarn.folder / ".tarn_history").stat().st_mode & 0o077 == 0
    assert "│  42 │" in start_shell().ask("\x10\n")


def test_control_c_cancels_the_query_and_not_the_shell(start_shell):
    shell = start_shell()
    shell.type("SELECT sum(id % 7) FROM range(1000000000000000);\n")
    shell.until(" s\x1b[K")  # the progress line
    shell.type("\x03")
    shell.until("[CANCELLED]")
    shell.until("tarn> ")
    shell.type("SELECT half of\n")
    shell.until("... ")
    time.sleep(0.2)  # a signal that comes before the shell waits for a key does not wake it
    shell.type("\x03")
    shell.until("tarn> ")
    assert "│  42 │" in shell.ask("SELECT 42 AS n;\n")


def test_a_result_fits_the_terminal(start_shell):
    columns = ", ".join(f"repeat('語', 30) AS c{i}" for i in range(9))
    answer = start_shell().ask(f"SELECT id, {columns} FROM range(10000);\n")
    lines = [line for line in answer.splitlines() if line.startswith(("│", "└"))]
    assert {len(line) + line.count("語") for line in lines} <= {len(lines[-1])} and len(lines[-1]) <= 60
    assert "9999" in lines[-2]
    assert "10000 rows (40 shown), 10 columns" in answer
    assert "\x1b[1m" not in answer
