"""The trailer of a .tflite file: its versions and its hash.

A damaged file can crash the runtime or quietly change its answers, so none reaches it unchecked. The runtimes
ignore trailing bytes, and one file can be replaced atomically where a file and its checksum cannot.
"""

import hashlib
import struct
from pathlib import Path

from .errors import ModelError
from .files import RETRAIN, check_layout

FORMAT = 1
MAGIC = b"modegate"
VERSIONS = struct.Struct("<8sHH")
DIGEST_BYTES = 32


def sealed(flatbuffer: bytes, layout: int) -> bytes:
    body = flatbuffer + VERSIONS.pack(MAGIC, FORMAT, layout)
    return body + hashlib.sha256(body).digest()


def check_seal(path: Path, content: bytes, layout: int) -> None:
    body, digest = content[:-DIGEST_BYTES], content[-DIGEST_BYTES:]
    magic, version, found_layout = VERSIONS.unpack(body[-VERSIONS.size :].rjust(VERSIONS.size))
    if magic != MAGIC:
        raise ModelError(f"{path}: not a .tflite file that modegate wrote, or cut short. {RETRAIN}")
    if hashlib.sha256(body).digest() != digest:
        raise ModelError(f"{path}: damaged, since its hash does not match. {RETRAIN}")
    if version != FORMAT:
        raise ModelError(f"{path}: has format {version}, but this release reads format {FORMAT}. {RETRAIN}")
    check_layout(path, found_layout, layout)
