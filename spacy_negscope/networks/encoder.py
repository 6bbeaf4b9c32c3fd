"""A Hugging Face encoder that turns word pieces into token vectors."""

from typing import Any

import numpy
import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedModel

from ..core.errors import NegscopeError
from ..runtime.flat import bounds_of, spread
from ..runtime.pieces import Pieces, Splitter
from ..runtime.windows import Windows
from .cpu import has_bf16, speed_up
from .signs import tell_apart

# For these model types several windows can share a row, which saves the padding.
_FIRST_POSITION = {"bert": 0, "roberta": 2, "xlm-roberta": 2}
_ROW_LENGTH = 64
_ROWS_AT_ONCE = 32
# In bf16 each new shape costs a kernel and its buffers, so rows come in few lengths.
_BF16_STEP = 8


def _keep_heads(transformer: Any, heads: int) -> None:
    """A config cannot describe attention that is narrower than the model, as pruning leaves it."""
    width = transformer.config.hidden_size
    for layer in transformer.encoder.layer:
        attention = layer.attention.self
        inner = heads * attention.attention_head_size
        attention.query, attention.key, attention.value = (nn.Linear(width, inner) for _ in "qkv")
        layer.attention.output.dense = nn.Linear(inner, width)


class Encoder(nn.Module):
    def __init__(self, spec: dict[str, Any], transformer: PreTrainedModel | None = None):
        super().__init__()
        self.spec = spec
        self.splitter = Splitter(spec["tokenizer"], line_marks=spec["line_marks"])
        if transformer is None:
            config = AutoConfig.for_model(**spec["config"])
            transformer = AutoModel.from_config(config, dtype=torch.float32)
            if "attention_heads" in spec:
                _keep_heads(transformer, spec["attention_heads"])
        self.transformer: Any = transformer
        if hasattr(transformer, "pooler"):
            self.transformer.pooler = None
        self.transformer.get_input_embeddings().requires_grad_(spec["train_embeddings"])
        if self.is_bert_like:
            speed_up(transformer)

    @classmethod
    def pretrained(cls, name: str, *, markers: bool = False, **settings: Any) -> "Encoder":
        try:
            tokenizer = AutoTokenizer.from_pretrained(name)
            transformer = AutoModel.from_pretrained(name, dtype=torch.float32, use_safetensors=True)
        except OSError as error:
            raise NegscopeError(
                f"Cannot load the encoder {name!r}. Name a Hugging Face model or folder "
                f"with safetensors weights. ({error})"
            ) from error
        tell_apart(tokenizer.backend_tokenizer)
        if markers:  # two fresh rows for [cue] and [/cue], which no text can produce
            size = transformer.config.vocab_size
            table = transformer.resize_token_embeddings(size + 2, mean_resizing=False).weight.data
            table[size:].normal_(std=float(table[:size].std()))
        return cls.wrap(transformer, tokenizer, **settings)

    @classmethod
    def wrap(cls, transformer: PreTrainedModel, tokenizer: Any, **settings: Any) -> "Encoder":
        config = transformer.config.to_dict()
        for key in ("_name_or_path", "id2label", "label2id"):
            config.pop(key, None)
        spec = {"config": config, "tokenizer": tokenizer.backend_tokenizer.to_str(), **settings}
        return cls(spec, transformer)

    @property
    def is_bert_like(self) -> bool:
        return self.transformer.config.model_type in _FIRST_POSITION

    @property
    def width(self) -> int:
        return self.transformer.config.hidden_size

    @property
    def table(self) -> Tensor:
        return self.transformer.get_input_embeddings().weight.detach()

    @property
    def markers(self) -> tuple[int, int]:
        size = self.transformer.config.vocab_size
        return size - 2, size - 1

    def forward(self, windows: Windows) -> Tensor:
        """A vector for each row."""
        return self.transform(self.splitter(windows))

    def transform(self, pieces: Pieces) -> Tensor:
        lengths = pieces.lengths
        rows = self._pack(lengths.tolist())
        ids = numpy.split(pieces.ids, pieces.bounds[1:-1])
        states = torch.cat(
            [
                self._run([[ids[i] for i in row] for row in rows[start : start + _ROWS_AT_ONCE]])
                for start in range(0, len(rows), _ROWS_AT_ONCE)
            ]
        )
        order = [i for row in rows for i in row]
        origins = numpy.empty(len(order), "int64")
        origins[order] = bounds_of(lengths[order])[:-1]
        first, counts = pieces.pooled(self.spec["pooling"])
        members = spread(origins.repeat(pieces.sizes) + first, counts)
        owners = numpy.arange(len(counts)).repeat(counts)
        taken, places, shares = (
            torch.from_numpy(array).to(states.device)
            for array in (members, owners, 1 / counts.clip(1).astype("float32"))
        )
        sums = states.new_zeros(len(counts), self.width).index_add(0, places, states[taken])
        return sums * shares[:, None]

    def _pack(self, lengths: list[int]) -> list[list[int]]:
        order = sorted(range(len(lengths)), key=lambda i: -lengths[i])
        if not order or not self.is_bert_like:
            return [[i] for i in order]
        used = numpy.zeros(max(1, sum(lengths) // max(_ROW_LENGTH, max(lengths))), int)
        rows: list[list[int]] = [[] for _ in used]
        for i in order:
            emptiest = used.argmin()
            rows[emptiest].append(i)
            used[emptiest] += lengths[i]
        return rows

    def _run(self, rows: list[list[numpy.ndarray]]) -> Tensor:
        """The vectors of all pieces, row after row."""
        device, config = self.transformer.device, self.transformer.config
        fast = (self.training or torch.is_autocast_enabled(device.type)) and has_bf16(device.type)
        step = _BF16_STEP if fast and self.is_bert_like else 1
        longest = -(-max(sum(map(len, row)) for row in rows) // step) * step
        ids, positions, owners = numpy.zeros((3, len(rows), longest), "int64")
        for number, row in enumerate(rows):
            lengths = [len(window) for window in row]
            filled = number, slice(sum(lengths))
            ids[filled] = numpy.concatenate(row)
            positions[filled] = numpy.concatenate([numpy.arange(n) for n in lengths])
            owners[filled] = numpy.repeat(numpy.arange(len(row)) + 1, lengths)
        owner = torch.from_numpy(owners).to(device)
        inputs = {"input_ids": torch.from_numpy(ids).to(device), "attention_mask": owner}
        if self.is_bert_like:
            positions += _FIRST_POSITION[config.model_type]
            inputs["position_ids"] = torch.from_numpy(positions).to(device)
            inputs["token_type_ids"] = torch.zeros_like(owner)
            inputs["attention_mask"] = owner[:, None, :, None] == owner[:, None, None, :]
        with torch.autocast(device.type, dtype=torch.bfloat16, enabled=fast):
            return self.transformer(**inputs).last_hidden_state[owner > 0].float()
