"""Makes a Doc's span groups cheap to serialise, for DocBins and for worker processes."""

from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import catalogue
from srsly.msgpack import msgpack_decoders, msgpack_encoders


def _remembered(get_all: Callable[[], Any]) -> Callable[[], Any]:
    look_up = lru_cache(1)(lambda size: get_all())
    return lambda: look_up(len(catalogue.REGISTRY))


@cache
def speed_up_msgpack() -> None:
    """For each span group, srsly searches all of spaCy's registry and entry points for its codecs.

    That costs more than reading the text. After this it searches only when the registry has grown.
    """
    for registry in (msgpack_encoders, msgpack_decoders):
        registry.get_all = _remembered(registry.get_all)  # type: ignore[method-assign]
