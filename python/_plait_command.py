"""The `plait` script that pip installs, which only hands over to the real program.

It stands outside the package so that starting the command does not import NumPy.
"""

import os
import sys


def main() -> None:
    """Replaces this process with the program that lies inside the package."""
    program = os.path.join(os.path.dirname(__file__), "plait", "bin", "plait")
    os.execv(program, ["plait", *sys.argv[1:]])
