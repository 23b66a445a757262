"""Map a function over examples in worker processes."""

import multiprocessing
import signal
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import batched, chain

from tqdm.auto import tqdm

from parser_model.evaluation.examples import Example

_BATCH_SIZE = 32


def map_batches[T](
    function: Callable[[Sequence[Example]], list[T]], examples: Sequence[Example], workers: int, title: str
) -> list[T]:
    """Return the results in the examples' order. Batches go table by table, so that a cached table is read once."""
    order = sorted(range(len(examples)), key=lambda i: str(examples[i].table))
    batches = list(batched((examples[i] for i in order), _BATCH_SIZE, strict=False))
    with ExitStack() as stack:
        if workers > 1:
            pool = ProcessPoolExecutor(
                workers, mp_context=multiprocessing.get_context("spawn"), initializer=_ignore_interrupts
            )
            stack.callback(pool.shutdown, cancel_futures=True)
        results = chain.from_iterable(pool.map(function, batches) if workers > 1 else map(function, batches))
        indices = dict(zip(order, tqdm(results, total=len(order), desc=title, leave=False, disable=None), strict=True))
    return [indices[i] for i in range(len(examples))]


def _ignore_interrupts() -> None:
    """The main process reports Ctrl-C."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _map_batch[T](function: Callable[[Example], T], batch: Sequence[Example]) -> list[T]:
    return list(map(function, batch))


def map_examples[T](function: Callable[[Example], T], examples: Sequence[Example], workers: int, title: str) -> list[T]:
    return map_batches(partial(_map_batch, function), examples, workers, title)
