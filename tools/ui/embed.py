"""Turns files into C strings: embed.py OUTPUT FILE... defines `name_ending` for each."""

import sys
from pathlib import Path


def definition(path: Path) -> str:
    values = ",".join(str(byte) for byte in path.read_bytes())
    return f"const unsigned char {path.name.replace('.', '_')}[] = {{{values},0}};\n"


if __name__ == "__main__":
    Path(sys.argv[1]).write_text("".join(definition(Path(name)) for name in sys.argv[2:]))
