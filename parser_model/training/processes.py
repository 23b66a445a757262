"""Training on several processes."""

from datetime import timedelta

import torch
import transformers
from accelerate import Accelerator, InitProcessGroupKwargs

_PROCESS_GROUP_TIMEOUT = timedelta(hours=12)  # the other processes block while the main one searches or evaluates


def start_processes() -> Accelerator:
    """Join the process group, if a launcher such as `torchrun` created one, and use a GPU if one is available."""
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    process_group_options = InitProcessGroupKwargs(timeout=_PROCESS_GROUP_TIMEOUT, backend=None)
    return Accelerator(cpu=not torch.accelerator.is_available(), kwargs_handlers=[process_group_options])
