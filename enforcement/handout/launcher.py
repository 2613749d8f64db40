"""The archive's __main__.py. It must parse on a Python that is too old, to say so."""

import argparse
import sys
from importlib import import_module
from importlib.util import find_spec

OLDEST_PYTHON = (3, 10)


def main() -> None:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"trimtab-agent: This needs Python 3.10 or later, and {sys.executable} is {sys.version.split()[0]}.")
    if not find_spec("psutil"):
        sys.exit(f"trimtab-agent: {sys.executable} lacks psutil. Install it, as with `apt install python3-psutil`.")
    from capacity.errors import UserError

    is_install = sys.argv[1:2] == ["install"]
    module = import_module("enforcement.handout.install" if is_install else "enforcement.agent.command")
    parser = argparse.ArgumentParser(prog="trimtab-agent", description=module.__doc__)
    module.add_arguments(parser)
    try:
        module.run(parser.parse_args(sys.argv[1 + is_install :]))
    except UserError as error:
        sys.exit(f"trimtab-agent: {error}")


if __name__ == "__main__":
    main()
