"""From a trained pipeline to the files of an exported model."""

import json
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from spacy.language import Language
from thinc.api import Model

from ..core.errors import NegscopeError
from ..networks.encoder import Encoder
from ..networks.layers import Marker
from ..networks.small import SmallEncoder
from ..networks.tok2vec import shim_of
from ..pipeline.component import NegationScope
from ..runtime import bundle
from ..runtime.compact import Compact
from ..runtime.layout import Layout
from . import graphs

_POOLINGS = {"reduce_mean": "mean", "reduce_first": "first"}


def find_component(nlp: Language) -> Any:
    pipes = [pipe for _, pipe in nlp.pipeline if isinstance(pipe, NegationScope)]
    if len(pipes) != 1:
        raise NegscopeError(
            f"Found {len(pipes)} negation_scope components. Use a pipeline with one."
        )
    return pipes[0]


def _upstream(nlp: Language, pipe: Any) -> Any:
    """The component that `pipe` listens to, if any."""
    return next((p for _, p in nlp.pipeline if pipe.name in getattr(p, "listener_map", {})), None)


def _pooling(listener: Model) -> str:
    names = [node.name for node in listener.walk() if node.name.startswith("reduce_")]
    if len(names) != 1 or names[0] not in _POOLINGS:
        raise NegscopeError(
            f"Cannot export the pooling {' and '.join(names) or 'of this listener'}. "
            "Train with reduce_mean.v1 or reduce_first.v1."
        )
    return _POOLINGS[names[0]]


def find_encoder(nlp: Language, pipe: Any) -> Encoder | SmallEncoder | None:
    """The component's encoder, its own or a shared one. None stands for a thinc tok2vec."""
    upstream, own = _upstream(nlp, pipe), pipe.model.tok2vec
    for node in [*own.walk(), *(upstream.model.walk() if upstream else ())]:
        if shim := shim_of(node):
            return shim.module
        if "get_spans" in node.attrs:  # the model of spacy-transformers
            return Encoder.wrap(
                deepcopy(node.transformer),
                node.tokenizer,
                pooling=_pooling(own),
                line_marks=getattr(node.attrs["get_spans"], "line_marks", False),
                train_embeddings=False,
            )
    return None


def export(nlp: Language) -> dict[str, bytes]:
    pipe = find_component(nlp)
    model = pipe.model
    if isinstance(model, Compact):
        return dict(model.files)
    heads = model.heads.module
    meta = {**pipe.layout.to_dict(), "architecture": model.architecture, "heads": heads.spec}
    files = graphs.head_files(heads)
    if encoder := find_encoder(nlp, pipe):
        meta["encoder"] = {key: value for key, value in encoder.spec.items() if key != "tokenizer"}
        if isinstance(encoder, SmallEncoder):
            meta["encoder"]["source_width"] = 0
            files |= graphs.small_files(encoder)
        else:
            meta["markers"] = encoder.markers if isinstance(model, Marker) else None
            files |= graphs.encoder_files(encoder, meta["markers"])
    else:
        upstream, components = _upstream(nlp, pipe), nlp.config.interpolate()["components"]
        config = components[(upstream or pipe).name]["model"]
        files[bundle.TOK2VEC_CONFIG] = json.dumps(
            config if upstream else config["tok2vec"]
        ).encode()
        files[bundle.TOK2VEC] = (upstream.model if upstream else model.tok2vec).to_bytes()
    return bundle.seal(files, meta)


def with_small(files: Mapping[str, bytes], small: Mapping[str, bytes]) -> dict[str, bytes]:
    """An exported model, with another as the small one that answers first."""
    meta, own = bundle.read_meta(files), bundle.read_meta(small)
    layouts = [Layout.from_dict(stored) for stored in (meta, own)]
    if (
        "dilations" not in own.get("encoder", {})
        or files.get(bundle.TOKENIZER) != small[bundle.TOKENIZER]
        or len({(x.slots, x.labels, x.edition, frozenset(x.tasks)) for x in layouts}) > 1
    ):
        raise NegscopeError(
            "The small model must be a Small.v1 with the word pieces, types and tasks of the large "
            "one. Train it with that as its `name` and its `teacher`."
        )
    parts = {bundle.SMALL + n: small[n] for n in (bundle.ENCODER, bundle.CUES, bundle.SCOPES)}
    meta["small"] = {key: own[key] for key in ("architecture", "encoder", "heads")}
    kept = {name: data for name, data in files.items() if name != bundle.GATE}
    return bundle.seal(kept | parts, meta)
