"""A change of weights in four bits a weight. Its size follows from the column's, so none can inflate in a reader."""

import numpy as np
import safetensors.numpy

from .model import Vector, read_arrays

#: Each block has a scale of its own, so that one large change coarsens only its neighbours.
BLOCK = 128
LEVELS = 7
_HEADER_BYTES = 512


def _blocks(size: int) -> int:
    return -(-size // BLOCK)


def most_bytes(size: int) -> int:
    return _blocks(size) * (BLOCK // 2 + 4) + _HEADER_BYTES


def compress(difference: Vector) -> bytes:
    """A value that is not finite spoils its block's scale, which is how the reader finds out."""
    blocks = np.zeros((_blocks(difference.size), BLOCK), np.float32)
    blocks.ravel()[: difference.size] = difference
    with np.errstate(all="ignore"):
        scales = np.abs(blocks).max(axis=1) / np.float32(LEVELS)
        levels = np.rint(blocks / np.maximum(scales, np.finfo(np.float32).tiny)[:, None])
        low, high = (levels + LEVELS).astype(np.uint8).reshape(2, -1)
    return safetensors.numpy.save({"scales": scales, "levels": low | high << 4})


def expand(content: bytes, size: int) -> Vector:
    """The same bits on every machine: one float32 product a weight. Raises `ValueError` for any other shape."""
    arrays = read_arrays(content)
    wanted = {"scales": ("<f4", (_blocks(size),)), "levels": ("|u1", (_blocks(size) * BLOCK // 2,))}
    if {name: (array.dtype.str, array.shape) for name, array in arrays.items()} != wanted:
        raise ValueError("not a difference of this column")
    packed, scales = arrays["levels"].view(np.uint8), arrays["scales"].view(np.float32)
    levels = np.concatenate([packed & 15, packed >> 4], dtype=np.float32).reshape(-1, BLOCK)
    levels -= LEVELS
    with np.errstate(all="ignore"):
        levels *= scales[:, None]
    return levels.ravel()[:size]
