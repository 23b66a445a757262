"""Batching, and the loss: the negative log marginal likelihood of the paths that give the expected answer."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from parser_model.steps.lookahead import RESULT_FEATURES, unpack_features
from parser_model.t5.features import add_lookahead_scores, pad_batch
from parser_model.t5.network import MASKED_LOGIT
from parser_model.training.single_table.instances import TrainingInstance

_NO_LOOKAHEAD_WEIGHT = 0.3  # of the loss without look-ahead, whose logits select the steps to execute
_BATCHES_PER_BUCKET = 40


def plan_batches(
    instances: Sequence[TrainingInstance], batch_size: int, random: np.random.Generator
) -> list[list[int]]:
    """Return one epoch's shuffled batches of indices, bucketed by token count to minimize padding."""
    order, bucket_size = random.permutation(len(instances)).tolist(), batch_size * _BATCHES_PER_BUCKET
    batches = []
    for start in range(0, len(order), bucket_size):
        bucket = sorted(order[start : start + bucket_size], key=lambda i: len(instances[i].encoding.tokens))
        batches += [bucket[i : i + batch_size] for i in range(0, len(bucket), batch_size)]
    return [batches[i] for i in random.permutation(len(batches))]


def compute_loss(
    network: nn.Module,
    instances: Sequence[TrainingInstance],
    path_indices: Sequence[Sequence[int]],
    device: torch.device,
) -> tuple[Tensor, Tensor]:
    """Return the mean loss, and the log probability (questions, paths) of each path in `path_indices`."""
    tries, targets = zip(
        *(instance.build_trie(indices) for instance, indices in zip(instances, path_indices, strict=True)), strict=True
    )
    padded_targets = pad_batch(targets)
    padded_targets["looks"] = unpack_features(padded_targets["looks"])
    encoder_inputs, decoder_inputs, target_tensors = (
        {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}
        for arrays in (
            pad_batch([instance.encoding.build_encoder_inputs() for instance in instances]),
            pad_batch(tries),
            padded_targets,
        )
    )
    logits, node_weights, step_weights = network(encoder_inputs, decoder_inputs)
    result_features, (nodes, steps, step_mask) = target_tensors["looks"], target_tensors["moves"].unbind(-1)

    def score_paths(logits: Tensor, mask_feature: str) -> Tensor:
        log_probabilities = logits.masked_fill(
            result_features[..., RESULT_FEATURES.index(mask_feature)] == 0, MASKED_LOGIT
        ).log_softmax(-1)
        step_scores = log_probabilities[torch.arange(len(instances), device=device)[:, None, None], nodes, steps]
        return step_scores.masked_fill(step_mask == 0, 0).sum(-1)

    scores = score_paths(
        add_lookahead_scores(logits, result_features, node_weights[:, :, None], step_weights[:, None]), "runs"
    )
    scores = scores.masked_fill(step_mask[..., 0] == 0, MASKED_LOGIT)
    no_lookahead_scores = (scores.detach().softmax(-1) * score_paths(logits, "fits")).sum(-1)
    return -(scores.logsumexp(-1) + _NO_LOOKAHEAD_WEIGHT * no_lookahead_scores).mean(), scores.detach()
