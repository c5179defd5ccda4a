"""Ops that decode an image file: which formats each accepts, and the rank and dtype that it returns."""

import numpy as np

from tfgraph.dialect import Array, DType, Node, TensorType, dtypes
from tfgraph.errors import Error, UnsupportedError, require
from tfgraph.runtime.state import kernel

SIGNATURES = {"JPEG": b"\xff\xd8\xff", "PNG": b"\x89PNG\r\n\x1a\n", "GIF": b"GIF8", "BMP": b"BM"}
ACCEPTED = {"DecodeImage": list(SIGNATURES), "DecodeBmp": ["BMP"]}


def _format(file: bytes, op: str) -> str:
    accepted = ACCEPTED.get(op, ["JPEG", "PNG", "GIF"])
    for format in accepted:
        if file.startswith(SIGNATURES[format]):
            return format
    if file[8:12] == b"WEBP" or file.startswith((b"\xff\x0a", b"\0\0\0\x0cJXL ")):
        raise UnsupportedError("WebP and JPEG XL files are not supported; convert the image to PNG")
    raise Error(f"expected a {' or '.join(accepted)} file, found {len(file)} bytes that begin with {file[:8]!r}")


def _convert(pixels: Array, dtype: DType, format: str) -> Array:
    if pixels.dtype == dtype.numpy:
        return pixels
    TensorType(dtype, pixels.shape).check_size()
    if dtype is dtypes.uint8:
        return pixels >> 8
    if pixels.dtype == np.uint8 and (format == "PNG" or dtype is dtypes.uint16):
        pixels = pixels * np.uint16(257 if format == "PNG" else 256)
    return pixels * np.float32(1 / np.iinfo(pixels.dtype).max) if dtype.is_float else pixels


@kernel("DecodeImage", "DecodeJpeg", "DecodePng", "DecodeGif", "DecodeBmp")
def decode_image(
    contents: Array,
    node: Node,
    result: TensorType,
    channels: int = 3,
    expand_animations: bool = True,
    ratio: int = 1,
    dct_method: str = "",
    fancy_upscaling: bool = True,
    try_recover_truncated: bool = False,
) -> Array:
    from tfgraph.runtime import image_formats  # Its libraries are slow to import.

    file = contents.item()
    match format := _format(file, node.name):
        case "JPEG":
            fast_dct = dct_method != "INTEGER_ACCURATE"
            pixels = image_formats.jpeg(file, channels, ratio, fast_dct, fancy_upscaling, try_recover_truncated)
        case "PNG":
            pixels = image_formats.png(file, channels)
        case "BMP":
            pixels = image_formats.bmp(file, channels)
        case _:
            pixels = image_formats.gif(file, channels, expand_animations)
    if result.shape is not None and len(result.shape) != pixels.ndim:
        require(pixels.ndim == 3 or len(pixels) == 1, f"the GIF file has {len(pixels)} frames; use DecodeGif for it")
        pixels = pixels[None] if pixels.ndim == 3 else pixels[0]
    return _convert(pixels, result.dtype, format)
