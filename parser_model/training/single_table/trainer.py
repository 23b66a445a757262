"""Gradient descent on training instances, with checkpoints from which a run resumes deterministically."""

import copy
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from accelerate.utils import gather_object
from tokenizers import Tokenizer
from tqdm.auto import tqdm

from parser_model.t5.export import export_network
from parser_model.t5.network import Network
from parser_model.training.processes import start_processes
from parser_model.training.single_table.instances import TrainingInstance
from parser_model.training.single_table.objective import compute_loss, plan_batches

_WARMUP_FRACTION = 0.04
_WEIGHT_DECAY = 0.01
_CHECKPOINT_SECONDS = 120


@dataclass(frozen=True)
class Schedule:
    """The learning rates warm up, then decay linearly to 0 at the end of the last epoch."""

    epochs: int
    encoder_rate: float
    rate: float
    batch_size: int
    seed: int
    averaged: bool = False
    """Whether the model is the mean of the weights before and after the last epoch."""

    def compute_rate_factor(self, epochs_done: float) -> float:
        fraction = epochs_done / self.epochs
        return min(fraction / _WARMUP_FRACTION, (1 - fraction) / (1 - _WARMUP_FRACTION))


class Trainer:
    def __init__(self, network: Network, schedule: Schedule, checkpoint: Path) -> None:
        self.network, self.schedule, self.checkpoint = network, schedule, checkpoint
        self.accelerator = start_processes()
        groups = [
            {
                "params": [p for name, p in network.named_parameters() if (".t5_" in name) == in_t5],
                "lr": rate,
                "peak": rate,
            }
            for in_t5, rate in ((True, schedule.encoder_rate), (False, schedule.rate))
        ]
        optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), weight_decay=_WEIGHT_DECAY, fused=True)
        self.prepared_network, self.optimizer = self.accelerator.prepare(network, optimizer)
        self.epoch = self.batch = 0
        self._saved_scores: torch.Tensor | None = None
        self._weights_before_last_epoch: dict[str, torch.Tensor] = {}
        if checkpoint.exists():
            saved = torch.load(checkpoint, map_location="cpu", weights_only=True)
            network.load_state_dict(saved["network"])
            self.optimizer.load_state_dict(saved["optimizer"])
            self.epoch, self.batch, self._saved_scores = saved["epoch"], saved["batch"], saved["memory"]
            self._weights_before_last_epoch = saved["earlier"]

    def train_epochs(self, instances: Sequence[TrainingInstance], epochs: range, label: str) -> None:
        """Run the remainder of `epochs`. A checkpoint saved within `epochs` restores the scores of `instances`."""
        if self._saved_scores is not None and (epochs.start, 0) < (self.epoch, self.batch) <= (epochs.stop, 0):
            ends = np.cumsum([len(instance.scores) for instance in instances])
            for instance, scores in zip(instances, np.split(self._saved_scores.numpy(), ends[:-1]), strict=True):
                instance.scores[:] = scores
        self._saved_scores = None
        self.prepared_network.train()
        while self.epoch in epochs:
            if self.schedule.averaged and (self.epoch, self.batch) == (self.schedule.epochs - 1, 0):
                self._weights_before_last_epoch = {
                    name: parameter.detach().cpu().clone() for name, parameter in self.network.named_parameters()
                }
            batches = plan_batches(
                instances, self.schedule.batch_size, np.random.default_rng([self.schedule.seed, self.epoch])
            )
            description = f"{label}, epoch {self.epoch + 1} of {self.schedule.epochs}"
            saved_at, mean_loss = time.monotonic(), None
            is_quiet = not self.accelerator.is_main_process
            with tqdm(
                total=len(batches), initial=self.batch, desc=description, mininterval=2, disable=is_quiet
            ) as progress:
                while self.batch < len(batches):
                    loss = self._train_batch(
                        [instances[i] for i in batches[self.batch]], (self.batch + 0.5) / len(batches)
                    )
                    self.batch += 1
                    mean_loss = loss if mean_loss is None else 0.98 * mean_loss + 0.02 * loss
                    progress.set_postfix(loss=f"{mean_loss:.3f}", refresh=False)
                    progress.update()
                    if time.monotonic() - saved_at > _CHECKPOINT_SECONDS:
                        self._save_checkpoint(instances)
                        saved_at = time.monotonic()
            self.epoch, self.batch = self.epoch + 1, 0
            self._save_checkpoint(instances)

    def _train_batch(self, instances: Sequence[TrainingInstance], epoch_fraction: float) -> float:
        # Seeding by epoch and batch index makes a resumed run identical to an uninterrupted one.
        random = np.random.default_rng([self.schedule.seed, self.epoch, self.batch + 1])
        torch.manual_seed(int(random.integers(2**62)))
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak"] * self.schedule.compute_rate_factor(self.epoch + epoch_fraction)
        path_indices = [instance.sample_path_indices(random) for instance in instances]
        # Each process takes a shard of the batch. A process with an empty shard repeats instance 0.
        rank, process_count = self.accelerator.process_index, self.accelerator.num_processes
        local_indices = list(range(rank, len(instances), process_count)) or [0]
        loss, scores = compute_loss(
            self.prepared_network,
            [instances[i] for i in local_indices],
            [path_indices[i] for i in local_indices],
            self.accelerator.device,
        )
        self.accelerator.backward(loss)
        self.accelerator.clip_grad_norm_(self.prepared_network.parameters(), 1.0)
        self.optimizer.step()
        self.optimizer.zero_grad()
        for i, row in gather_object(list(zip(local_indices, scores.tolist(), strict=True))):
            instances[i].scores[path_indices[i]] = row[: len(path_indices[i])]
        return loss.item()

    def export_model(self, tokenizer: Tokenizer, directory: Path) -> None:
        network = copy.deepcopy(self.network).cpu()
        for name, previous_weight in self._weights_before_last_epoch.items():
            network.get_parameter(name).data.lerp_(previous_weight, 0.5)
        export_network(network, tokenizer, directory)

    def _save_checkpoint(self, instances: Sequence[TrainingInstance]) -> None:
        if not self.accelerator.is_main_process:
            return
        state = {
            "network": self.network.state_dict(),
            "optimizer": self.optimizer.state_dict(),
            "earlier": self._weights_before_last_epoch,
            "epoch": self.epoch,
            "batch": self.batch,
            "memory": torch.from_numpy(np.concatenate([instance.scores for instance in instances])),
        }
        temporary_path = self.checkpoint.with_suffix(".new")
        torch.save(state, temporary_path)
        temporary_path.replace(self.checkpoint)
