"""Starts the `funql` command."""

import gc
import os
import sys

_INTERRUPTED = 130


def start() -> None:
    """The settings come before the imports, which they speed up."""
    gc.set_threshold(200_000)  # each collection would walk the modules, and every text of a table
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's idle threads would spin against the model's
    sys.setswitchinterval(0.0005)  # reading a table would wait 5 ms for the model's import after each block
    try:
        from funql_app.cli.main import main

        main()
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    finally:
        if "torch" not in sys.modules:  # whose extensions would report frozen objects as leaks
            gc.freeze()  # there is nothing to gain from collecting on the way out


if __name__ == "__main__":
    start()
