"""A T5 encoder over the question and the schema, under a recurrent decoder that points to productions and choices.

B is the batch, L the tokens, C the productions and choices, P the previous form's steps, and T the steps to score.
"""

from __future__ import annotations

import warnings

import torch
from torch import Tensor, nn
from transformers import T5Config, T5EncoderModel
from transformers.activations import NewGELUActivation

from parser_model.neural.tensors import FEATURE_COUNT, MAX_PREVIOUS_STEPS

SIZE_CLASS_COUNT = 8
_SLOT_COUNT, _TYPE_CLASS_COUNT, _HEAD_COUNT, _DROPOUT, _MASKED = 24, 12, 8, 0.15, -1e4


def gather_rows(table: Tensor, indices: Tensor) -> Tensor:
    """[B, C, D] and [B, T] give [B, T, D]."""
    return table.gather(1, indices[..., None].expand(-1, -1, table.shape[-1]))


class Encoder(nn.Module):
    def __init__(self, t5: T5EncoderModel, production_count: int, width: int) -> None:
        super().__init__()
        self.t5, t5_width = t5, t5.config.d_model
        for module in t5.modules():
            if isinstance(getattr(module, "act", None), NewGELUActivation):
                module.act = nn.GELU("tanh")  # the same function, in one pass and not six
        self.token_features = nn.Linear(FEATURE_COUNT, t5_width, bias=False)
        nn.init.zeros_(self.token_features.weight)
        # T5's embeddings are an order of magnitude larger than what a new layer learns at its rate.
        self.feature_scale = 20.0
        self.projection = nn.Sequential(nn.LayerNorm(t5_width), nn.Linear(t5_width, width))
        self.productions = nn.Embedding(production_count, width)
        self.choice_input = nn.Linear(2 * width + FEATURE_COUNT, width)
        self.choice_output = nn.Sequential(
            nn.Linear(2 * width, width), nn.GELU(), nn.Dropout(_DROPOUT), nn.Linear(width, width)
        )
        self.choice_norm, self.relevance = nn.LayerNorm(width), nn.Linear(width, 1)
        self.previous_context = nn.Conv1d(width, width, 5, padding=2, groups=4)
        self.previous_positions = nn.Embedding(MAX_PREVIOUS_STEPS + 1, width)
        nn.init.normal_(self.previous_positions.weight, std=0.2)
        self.previous_norm, self.memory = nn.LayerNorm(width), nn.Linear(width, 4 * width)

    def forward(
        self,
        production_ids: Tensor,
        tokens: Tensor,
        token_mask: Tensor,
        token_features: Tensor,
        ranges: Tensor,
        choice_features: Tensor,
        parents: Tensor,
        previous_steps: Tensor,
        previous_mask: Tensor,
    ) -> tuple[Tensor, ...]:
        """Return the steps [B, C, D], two attentions' keys and values over L + P, the previous steps and relevance."""
        embedded = self.t5.shared(tokens) + self.feature_scale * self.token_features(token_features.float())
        text = self.projection(self.t5(inputs_embeds=embedded, attention_mask=token_mask.long()).last_hidden_state)
        positions = torch.arange(tokens.shape[1], device=tokens.device)
        pools = [((positions >= ranges[..., i, None]) & (positions < ranges[..., i + 1, None])).float() for i in (0, 2)]
        pooled = [(pool / pool.sum(-1, keepdim=True).clamp(min=1)) @ text for pool in pools]
        choices = self.choice_input(torch.cat([*pooled, 2 * choice_features.float()], -1))
        choices = choices + self.choice_output(torch.cat([choices, gather_rows(choices, parents)], -1))
        productions = self.productions(production_ids)[None].expand(tokens.shape[0], -1, -1)
        steps = self.choice_norm(torch.cat([productions, choices], 1))
        previous = gather_rows(steps, previous_steps) * previous_mask[..., None].float()
        previous = previous + self.previous_context(previous.transpose(1, 2)).transpose(1, 2)
        previous = self.previous_norm(previous + self.previous_positions(previous_mask.long().cumsum(1)))
        return steps, self.memory(torch.cat([text, previous], 1)), previous, self.relevance(choices)[..., 0]


class _Layer(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.input_gates, self.state_gates = nn.Linear(width, 4 * width), nn.Linear(width, 4 * width, bias=False)
        self.query, self.output = nn.Linear(width, width), nn.Linear(width, width)
        self.feed_forward = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))
        self.norms, self.dropout = nn.ModuleList(nn.LayerNorm(width) for _ in range(3)), nn.Dropout(_DROPOUT)

    def _run_lstm(self, inputs: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """One step is written out, so that its products can be exported in 8 bits."""
        if inputs.shape[1] > 1:
            weights = [
                self.input_gates.weight,
                self.state_gates.weight,
                self.input_gates.bias,
                torch.zeros_like(self.input_gates.bias),
            ]
            with torch.autocast(inputs.device.type, enabled=False), warnings.catch_warnings(action="ignore"):
                outputs, *next_state = torch.lstm(
                    inputs, (state[:1], state[1:]), weights, True, 1, 0.0, self.training, False, True
                )
            return outputs, torch.cat(next_state)
        entry, forget, update, output = (self.input_gates(inputs) + self.state_gates(state[0, :, None])).chunk(4, -1)
        cell = forget.sigmoid() * state[1, :, None] + entry.sigmoid() * update.tanh()
        outputs = output.sigmoid() * cell.tanh()
        return outputs, torch.cat([outputs, cell], 1).transpose(0, 1)

    def forward(self, inputs: Tensor, state: Tensor, memory: Tensor, bias: Tensor) -> tuple[Tensor, Tensor]:
        """`state` is [2, rows, D]. With one `memory` for several rows of `inputs`, those are a beam."""
        outputs, next_state = self._run_lstm(self.norms[0](inputs.float()), state)
        hidden = inputs + self.dropout(outputs)
        width = self.query.in_features

        def split_heads(tensor: Tensor) -> Tensor:
            return tensor.reshape(memory.shape[0], -1, _HEAD_COUNT, width // _HEAD_COUNT).transpose(1, 2)

        queries = split_heads(self.query(self.norms[1](hidden))) * (width // _HEAD_COUNT) ** -0.5
        weights = (queries @ split_heads(memory[..., :width]).transpose(2, 3) + bias).softmax(-1)
        attended = (weights @ split_heads(memory[..., width:])).transpose(1, 2).reshape(hidden.shape)
        hidden = hidden + self.dropout(self.output(attended))
        return hidden + self.dropout(self.feed_forward(self.norms[2](hidden))), next_state


class Decoder(nn.Module):
    """The first layer predicts the size of the result that the last step completed, and the second is told it."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.width, self.inputs = width, nn.Linear(2 * width, width)
        self.slots, self.types = nn.Embedding(_SLOT_COUNT, width), nn.Embedding(_TYPE_CLASS_COUNT, width)
        self.sizes = nn.Embedding(SIZE_CLASS_COUNT, width)
        for embedding in (self.slots, self.types, self.sizes):
            nn.init.normal_(embedding.weight, std=0.4)
        self.layers = nn.ModuleList([_Layer(width), _Layer(width)])
        self.size_output = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, SIZE_CLASS_COUNT))
        self.pointers = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * width))

    def forward(
        self,
        steps: Tensor,
        memory: Tensor,
        previous: Tensor,
        token_mask: Tensor,
        previous_steps: Tensor,
        previous_mask: Tensor,
        last_steps: Tensor,
        step_features: Tensor,
        legal: Tensor,
        state: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the log probabilities of steps and of size classes, and the next `state` [4, rows, D].

        A step is pointed to, or copied from the previous form. The last four arguments may be a beam, if B = 1.
        """
        batch_size, width = steps.shape[0], self.width
        step_pairs = [
            gather_rows(steps, indices.reshape(batch_size, -1)) for indices in (last_steps, step_features[..., 1])
        ]
        hidden = self.inputs(torch.cat(step_pairs, -1)).reshape(last_steps.shape[0], -1, width)
        hidden = hidden + self.slots(step_features[..., 0]) + self.types(step_features[..., 2])
        bias = (1 - torch.cat([token_mask, previous_mask], 1).float())[:, None, None] * _MASKED
        hidden, first_state = self.layers[0](hidden, state[:2], memory[..., : 2 * width], bias)
        sizes = self.size_output(hidden).float().log_softmax(-1)
        hidden, second_state = self.layers[1](
            hidden + self.sizes(step_features[..., 3]), state[2:], memory[..., 2 * width :], bias
        )
        queries = self.pointers(hidden).reshape(batch_size, -1, 2 * width) * width**-0.5
        scores = [queries[..., :width] @ steps.transpose(1, 2), queries[..., width:] @ previous.transpose(1, 2)]
        with torch.autocast(steps.device.type, enabled=False):
            copies = (
                previous_steps[..., None] == torch.arange(steps.shape[1], device=steps.device)
            ).float() * previous_mask[..., None].float()
            is_legal = legal.float().reshape(batch_size, -1, steps.shape[1])
            is_allowed = torch.cat([is_legal, is_legal @ copies.transpose(1, 2)], -1)
            weights = (torch.cat(scores, -1).float() + (1 - is_allowed) * _MASKED).softmax(-1)
            probabilities = weights[..., : steps.shape[1]] + weights[..., steps.shape[1] :] @ copies
        return (probabilities + 1e-20).log().reshape(legal.shape), sizes, torch.cat([first_state, second_state])


class Network(nn.Module):
    def __init__(self, t5: T5EncoderModel | T5Config, production_count: int, width: int) -> None:
        super().__init__()
        self.encoder = Encoder(T5EncoderModel(t5) if isinstance(t5, T5Config) else t5, production_count, width)
        self.decoder = Decoder(width)

    def forward(self, batch: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
        """Return the loss of each example, and whether each of its steps is the likeliest."""
        targets, mask, features = batch["steps"], batch["step_mask"].float(), batch["step_features"]
        production_ids = torch.arange(self.encoder.productions.num_embeddings, device=targets.device)
        names = "tokens token_mask token_features ranges choice_features parents previous_steps previous_mask".split()
        *encoded, relevance = self.encoder(production_ids, *map(batch.get, names))
        legal = batch["legal"] * nn.functional.pad(batch["choice_mask"], (len(production_ids), 0), value=1)[:, None]
        steps, sizes, _ = self.decoder(
            *encoded,
            *map(batch.get, ("token_mask", "previous_steps", "previous_mask")),
            nn.functional.pad(targets[:, :-1], (1, 0)),
            features,
            legal,
            torch.zeros(4, len(targets), self.decoder.width, device=targets.device),
        )
        step_loss = -(steps.gather(2, targets[..., None])[..., 0] * mask).sum(1)
        size_loss = -(sizes.gather(2, features[..., 3:])[..., 0] * (features[..., 3] > 0)).sum(1)
        relevance_loss = nn.functional.binary_cross_entropy_with_logits(
            relevance.float(), batch["is_relevant"].float(), reduction="none"
        )
        loss = step_loss + 0.25 * size_loss + 0.25 * (relevance_loss * batch["choice_mask"]).sum(1)
        return loss, ((steps.argmax(-1) == targets) | (mask == 0)).all(1)
