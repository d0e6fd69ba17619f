#!python
"""The `gpudsp` command of an installation without the blocks.

It has `info`, and otherwise says where the rest is.
"""

import platform
import sys

NO_BLOCKS = """\
This installation has `import gpudsp` alone. The blocks, `from gnuradio import gpudsp`,
and the commands other than `gpudsp info` are built only where pip's environment sees
GNU Radio. To have them, make an environment from GNU Radio's Python, as in
    /usr/bin/python3 -m venv --system-site-packages DIR
and install gr-gpudsp there from its source."""


def info() -> None:
    import numpy
    from gpudsp import _core

    print(f"gr-gpudsp: {_core.version()}")
    print(f"Python: {platform.python_version()} ({sys.executable})")
    print(f"NumPy: {numpy.__version__}")
    print(_core.describe(), end="")
    if why := _core.why_no_gpu():
        print(f"No GPU: {why}")
    queue = _core.Queue("auto")
    print(f'device="auto" means: {queue.device} ({queue.card})')
    print(f"\n{NO_BLOCKS}")


if __name__ == "__main__":
    if sys.argv[1:] != ["info"]:
        sys.exit(f"gpudsp: {NO_BLOCKS}")
    try:
        info()
    except (ImportError, RuntimeError, ValueError) as error:
        sys.exit(f"gpudsp: {error}")
