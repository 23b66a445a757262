"""Fits a network to records, on a GPU if there is one. After an interruption, the same call resumes."""

from __future__ import annotations

import logging
import os
import time
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from random import Random
from typing import NamedTuple

import torch
from tokenizers import Tokenizer
from torch.nn.parallel import DistributedDataParallel
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader, Dataset
from transformers import get_linear_schedule_with_warmup

from parser_model.neural.network import Network
from parser_model.neural.tensors import (
    Record,
    build_encoder_arrays,
    build_target_arrays,
    find_distractors,
    stack_arrays,
)

log = logging.getLogger(__name__)

_CHECKPOINT_SECONDS = 300
_BATCHES_PER_BUCKET = 40
_WARMUP_SHARE, _AVERAGED_SHARE = 0.02, 0.03
_MAX_LOADER_PROCESSES = 10
_AVERAGING_INTERVAL, _SHORT_INPUT_TOKENS, _FULL_INPUT_TAIL_SHARE = 8, 72, 0.04


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    encoder_rate: float
    rate: float
    """Of the layers that are not T5's."""
    seed: int = 0
    short_share: float = 0
    """Of the batches whose inputs omit most distractors, and so train about three times as fast."""


class _Batch(NamedTuple):
    records: list[Record]
    max_tokens: int | None = None


class _Batches(Dataset[dict[str, torch.Tensor]]):
    """With a seed, the records are augmented."""

    def __init__(self, batches: Sequence[_Batch], tokenizer: Tokenizer, production_count: int, seed: str = "") -> None:
        self._batches, self._production_count, self._seed = batches, production_count, seed
        self._tokenize = lru_cache(1 << 18)(lambda text: tokenizer.encode(text, add_special_tokens=False).ids)

    def __len__(self) -> int:
        return len(self._batches)

    def __getitem__(self, index: int) -> dict[str, torch.Tensor]:
        random, count = Random(f"{self._seed} {index}") if self._seed else None, self._production_count
        records, max_tokens = self._batches[index]
        arrays = [
            build_encoder_arrays(record, self._tokenize, count, random, max_tokens) | build_target_arrays(record, count)
            for record in records
        ]
        return {name: torch.from_numpy(array) for name, array in stack_arrays(arrays).items()}


def _measure_record(record: Record, omitted: Container[int] = ()) -> int:
    texts = (choice[1] for index, choice in enumerate(record["choices"]) if choice[1] and index not in omitted)
    return sum(len(text) + 4 for text in texts) + len(record["previous_text"])


def _group_by_length(
    records: Sequence[Record], batch_size: int, measure: Callable[[Record], int] = _measure_record
) -> Iterator[list[Record]]:
    for start in range(0, len(records), bucket_size := batch_size * _BATCHES_PER_BUCKET):
        bucket = sorted(records[start : start + bucket_size], key=measure)
        yield from (bucket[offset : offset + batch_size] for offset in range(0, len(bucket), batch_size))


def _plan_batches(records: Sequence[Record], schedule: Schedule, production_count: int) -> list[_Batch]:
    """Return every epoch's batches. The run ends on whole inputs, which are what the model is asked."""
    random, planned = Random(schedule.seed), []

    def measure_short_record(record: Record) -> int:
        return _measure_record(record, set(find_distractors(record, production_count)))

    for epoch in range(schedule.epochs):
        shuffled = random.sample(records, len(records))
        tail_count = round(_FULL_INPUT_TAIL_SHARE * schedule.epochs * len(records)) * (epoch + 1 == schedule.epochs)
        tail_start = max(0, len(records) - tail_count) // schedule.batch_size * schedule.batch_size
        short_count = int(schedule.short_share * tail_start) // schedule.batch_size * schedule.batch_size
        short = _group_by_length(shuffled[:short_count], schedule.batch_size, measure_short_record)
        mixed = [_Batch(batch, _SHORT_INPUT_TOKENS) for batch in short]
        mixed += map(_Batch, _group_by_length(shuffled[short_count:tail_start], schedule.batch_size))
        tail = list(map(_Batch, _group_by_length(shuffled[tail_start:], schedule.batch_size)))
        planned += random.sample(mixed, len(mixed)) + random.sample(tail, len(tail))
    return planned


def _run_batch(network: torch.nn.Module, batch: dict[str, torch.Tensor]) -> tuple[torch.Tensor, torch.Tensor]:
    device = next(network.parameters()).device
    with torch.autocast(device.type, torch.bfloat16, enabled=device.type == "cuda"):
        return network({name: tensor.to(device, non_blocking=True) for name, tensor in batch.items()})


def score_records(network: Network, tokenizer: Tokenizer, records: Sequence[Record]) -> dict[str, float]:
    """Return, for each source, the share of records whose every step is the likeliest after the right ones."""
    batches, matches = list(map(_Batch, _group_by_length(records, 64))), defaultdict(list)
    dataset = _Batches(batches, tokenizer, network.encoder.productions.num_embeddings)
    with torch.no_grad():
        for index, batch in enumerate(batches):
            for record, is_match in zip(
                batch.records, _run_batch(network.eval(), dataset[index])[1].tolist(), strict=True
            ):
                matches[record["source"]].append(is_match)
    return {source: round(sum(flags) / len(flags), 4) for source, flags in sorted(matches.items())}


def fit_network(
    network: Network,
    tokenizer: Tokenizer,
    records: Sequence[Record],
    schedule: Schedule,
    checkpoint_path: Path,
    dev_records: Sequence[Record] = (),
) -> Network:
    """Return the moving average of the weights. Parameters that need no gradient stay as they are.

    In a process group, each process takes a share of every batch.
    """
    torch.manual_seed(schedule.seed)
    has_gpu, production_count = torch.cuda.is_available(), network.encoder.productions.num_embeddings
    network.to("cuda" if has_gpu else "cpu")
    batches = _plan_batches(records, schedule, production_count)
    t5_parameters = dict.fromkeys(network.encoder.t5.parameters())
    groups = [
        {"params": list(t5_parameters), "lr": schedule.encoder_rate},
        {
            "params": [parameter for parameter in network.parameters() if parameter not in t5_parameters],
            "lr": schedule.rate,
        },
    ]
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    scheduler = get_linear_schedule_with_warmup(optimizer, int(_WARMUP_SHARE * len(batches)), len(batches))  # type: ignore[no-untyped-call]
    decay = max(0, 1 - _AVERAGING_INTERVAL / (_AVERAGED_SHARE * len(batches)))
    average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(decay))  # type: ignore[no-untyped-call]
    parts = {"network": network, "optimizer": optimizer, "scheduler": scheduler, "average": average}
    if checkpoint_path.exists():
        for name, state in torch.load(checkpoint_path, weights_only=True).items():
            parts[name].load_state_dict(state)
    is_distributed = torch.distributed.is_initialized()
    rank, process_count = (
        (torch.distributed.get_rank(), torch.distributed.get_world_size()) if is_distributed else (0, 1)
    )
    trained = DistributedDataParallel(network) if is_distributed else network
    shares = [batch._replace(records=batch.records[rank::process_count] or batch.records) for batch in batches]
    dataset = _Batches(shares, tokenizer, production_count, f"seed {schedule.seed}")
    loader_count = min(_MAX_LOADER_PROCESSES, (os.cpu_count() or 1) - 1) * has_gpu
    remaining = range(scheduler.last_epoch, len(batches))
    loader = DataLoader(
        dataset,
        None,
        sampler=remaining,
        num_workers=loader_count,
        pin_memory=has_gpu,
        multiprocessing_context="fork" if loader_count else None,
    )
    losses, saved_at = [], time.monotonic()
    for index, batch in zip(remaining, loader, strict=True):
        if not has_gpu:  # so that dropout is the same in a run that resumes
            torch.manual_seed(schedule.seed + index)
        loss = _run_batch(trained.train(), batch)[0].mean()
        loss.backward()  # type: ignore[no-untyped-call]
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5.0)
        optimizer.step()
        scheduler.step()
        optimizer.zero_grad()
        losses.append(loss.detach())
        if index % _AVERAGING_INTERVAL == 0 or index + 1 == len(batches):
            average.update_parameters(network)
        if (index + 1) % (len(batches) // schedule.epochs) == 0:
            scores = score_records(average.module, tokenizer, dev_records) or ""  # type: ignore[arg-type]
            log.info("batch %d of %d: loss %.3f %s", index + 1, len(batches), torch.stack(losses).mean().item(), scores)
            losses.clear()
        if rank == 0 and (time.monotonic() - saved_at > _CHECKPOINT_SECONDS or index + 1 == len(batches)):
            torch.save(
                {name: part.state_dict() for name, part in parts.items()},
                temporary_path := checkpoint_path.with_suffix(".new"),
            )
            temporary_path.replace(checkpoint_path)
            recent_loss = torch.stack(losses[-200:] or [loss.detach()]).mean().item()
            log.info("saved after batch %d of %d: recent loss %.3f", index + 1, len(batches), recent_loss)
            saved_at = time.monotonic()
    return average.module.cpu().eval()  # type: ignore[return-value]
