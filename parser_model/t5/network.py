"""The single-table network: a T5 encoder, and a shallow T5 decoder whose vocabulary is a question's steps.

Shapes: B questions, L tokens, S steps, N partial forms, D the decoder's width, F result features.

Module attribute names are state_dict keys, and `forward` parameters are ONNX inputs. Exported models store both.
"""

import torch
from torch import Tensor, nn
from transformers import T5Config, T5EncoderModel
from transformers.models.t5.modeling_t5 import T5Block, T5LayerNorm

from parser_model.steps.lookahead import RESULT_FEATURES
from parser_model.steps.machine import MAX_STEPS
from parser_model.steps.moves import MOVES
from parser_model.t5.features import MATCHES, ROLES, STEP_FEATURES, TOKEN_FEATURES, VIEWS

MASKED_LOGIT = -1e9
"""A logit whose softmax probability is 0."""

_HEAD_SIZE = 32
_DECODER_LAYERS, _TINY_LAYERS = 2, 2
_DROPOUT = 0.1


def _create_t5_config(width: int, layer_count: int, *, is_decoder: bool) -> T5Config:
    config = T5Config(
        vocab_size=1,
        d_model=width,
        d_kv=_HEAD_SIZE,
        d_ff=2 * width,
        num_heads=max(1, width // _HEAD_SIZE),
        num_layers=layer_count,
        dropout_rate=_DROPOUT,
    )
    config.is_decoder = is_decoder
    config._attn_implementation = "eager"
    return config


class Encoder(nn.Module):
    """Encodes the text, and embeds each step from its kind, its features and its pooled tokens."""

    def __init__(self, t5: T5EncoderModel, word_embeddings: Tensor, width: int) -> None:
        super().__init__()
        # The word embeddings are frozen, so they are stored as int8, as in the exported model.
        scales = word_embeddings.abs().amax(dim=1, keepdim=True).clamp(min=1e-8) / 127
        self.word_codes = nn.Buffer((word_embeddings / scales).round().to(torch.int8))
        self.word_scales = nn.Buffer(scales)
        self.word_size = nn.Buffer(word_embeddings.std())
        self.config = t5.config
        self.marks = nn.Linear(len(TOKEN_FEATURES), word_embeddings.shape[1], bias=False)
        nn.init.zeros_(self.marks.weight)
        for module in t5.modules():
            if t5.config.dense_act_fn == "gelu_new" and hasattr(module, "act"):
                module.act = nn.GELU(approximate="tanh")  # the same function as one kernel, and a tenth faster
        self.t5_blocks = t5.encoder.block
        self.t5_norm = t5.encoder.final_layer_norm
        self.narrow = nn.Sequential(
            nn.LayerNorm(word_embeddings.shape[1]), nn.Dropout(_DROPOUT), nn.Linear(word_embeddings.shape[1], width)
        )
        self.narrow_marks = nn.Linear(len(TOKEN_FEATURES), width, bias=False)
        self.kinds = nn.ModuleList(nn.Embedding(len(names), width) for names in (MOVES, VIEWS, MATCHES))
        for embedding in self.kinds:
            nn.init.normal_(embedding.weight, std=0.3)  # type: ignore[arg-type]
        self.pooled = nn.Linear(len(ROLES) * width, width)
        self.traits = nn.Linear(len(STEP_FEATURES), width)
        self.mix = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 2 * width),
            nn.GELU(),
            nn.Dropout(_DROPOUT),
            nn.Linear(2 * width, width),
        )
        self.norm = nn.LayerNorm(width)
        self.tastes = nn.Linear(width, len(RESULT_FEATURES))
        nn.init.zeros_(self.tastes.weight)

    def forward(
        self, tokens: Tensor, present: Tensor, marks: Tensor, kinds: Tensor, pools: Tensor, traits: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the text (B, L, D), the step embeddings (B, S, D), and the step look-ahead weights (B, S, F)."""
        hidden = self.word_codes[tokens].float() * self.word_scales[tokens] + self.marks(marks) * self.word_size
        attention = self.t5_blocks[0].layer[0].SelfAttention  # type: ignore[index, union-attr]
        bias = attention.compute_bias(tokens.shape[1], tokens.shape[1]) + (1 - present[:, None, None]) * MASKED_LOGIT
        for block in self.t5_blocks:
            hidden = block(hidden, position_bias=bias)[0]
        text = self.narrow(self.t5_norm(hidden)) + self.narrow_marks(marks)
        pooled = (pools.flatten(1, 2) @ text).reshape(pools.shape[0], pools.shape[1], self.pooled.in_features)
        steps = self.pooled(pooled) + self.traits(traits)
        for i, embedding in enumerate(self.kinds):
            steps = steps + embedding(kinds[..., i])
        steps = self.norm(steps + self.mix(steps))
        return text, steps, self.tastes(steps)


class Decoder(nn.Module):
    """Scores the next step at every node of a trie of partial forms. A node attends only to its ancestors."""

    def __init__(self, width: int) -> None:
        super().__init__()
        config = _create_t5_config(width, _DECODER_LAYERS, is_decoder=True)
        self.depths = nn.Embedding(MAX_STEPS + 1, width)
        self.arrivals = nn.Linear(len(RESULT_FEATURES), width)
        self.owed = nn.Linear(width, width)
        self.blocks = nn.ModuleList(T5Block(config, layer_idx=i) for i in range(_DECODER_LAYERS))
        self.norm = T5LayerNorm(width)  # type: ignore[no-untyped-call]
        self.query = nn.Linear(width, width)
        self.tastes = nn.Linear(width, len(RESULT_FEATURES))
        self.trust = nn.Linear(width, 1)
        with torch.no_grad():
            for name, weight in self.blocks.named_parameters():
                if name.endswith(".q.weight"):
                    weight.mul_(_HEAD_SIZE**-0.5)  # T5 folds the attention's scale into these
            # Initialize so that the logits approximate the prior's.
            self.query.weight *= 0.1
            self.tastes.weight.zero_()
            self.trust.weight.zero_()
            self.trust.bias.fill_(1)

    def forward(
        self,
        text: Tensor,
        present: Tensor,
        steps: Tensor,
        last: Tensor,
        depths: Tensor,
        arrivals: Tensor,
        owed: Tensor,
        ancestry: Tensor,
        gains: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Return the logits before look-ahead (B, N, S), and the node look-ahead weights (B, N, F)."""
        hidden = last @ steps + self.depths(depths) + self.arrivals(arrivals) + self.owed(owed @ text) * 0.3
        for block in self.blocks:
            hidden = block(
                hidden,
                position_bias=(1 - ancestry[:, None]) * MASKED_LOGIT,
                encoder_hidden_states=text,
                encoder_decoder_position_bias=(1 - present[:, None, None]) * MASKED_LOGIT,
            )[0]
        hidden = self.norm(hidden)
        logits = self.query(hidden) @ steps.transpose(1, 2) * self.query.in_features**-0.5
        return logits + self.trust(hidden) * gains, self.tastes(hidden)


class Network(nn.Module):
    def __init__(self, t5: T5EncoderModel, word_embeddings: Tensor, width: int) -> None:
        super().__init__()
        self.encoder = Encoder(t5, word_embeddings, width)
        self.decoder = Decoder(width)

    @classmethod
    def load_pretrained(cls, name: str, width: int) -> Network:
        t5 = T5EncoderModel.from_pretrained(name, attn_implementation="eager", dropout_rate=0.0)
        return cls(t5, t5.shared.weight.detach(), width)

    @classmethod
    def create_tiny(cls, name: str, width: int) -> Network:
        """Create a small, untrained encoder over the principal components of the word embeddings of `name`."""
        word_embeddings = T5EncoderModel.from_pretrained(name).shared.weight.detach()
        word_embeddings = nn.functional.normalize(word_embeddings - word_embeddings.mean(dim=0))
        axes = torch.linalg.eigh(word_embeddings.T @ word_embeddings).eigenvectors[:, -width:]
        word_embeddings = nn.functional.normalize(word_embeddings @ axes) * axes.shape[1] ** 0.5
        return cls(
            T5EncoderModel(_create_t5_config(word_embeddings.shape[1], _TINY_LAYERS, is_decoder=False)),
            word_embeddings,
            width,
        )

    def forward(
        self, encoder_inputs: dict[str, Tensor], decoder_inputs: dict[str, Tensor]
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return the arguments of `features.add_lookahead_scores`, except `result_features`."""
        text, steps, step_lookahead_weights = self.encoder(**encoder_inputs)
        logits, node_lookahead_weights = self.decoder(text, encoder_inputs["present"], steps, **decoder_inputs)
        return logits, node_lookahead_weights, step_lookahead_weights
