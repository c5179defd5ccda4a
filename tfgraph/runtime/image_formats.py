"""JPEG, PNG, GIF and BMP files as arrays with TensorFlow's pixels. `channels` is 0 for as many as the file has.

JPEG goes through simplejpeg, because Pillow cannot select libjpeg-turbo's fast transform, TensorFlow's default.
"""

import contextlib
import io
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
import simplejpeg
from PIL import GifImagePlugin, Image, PngImagePlugin

from tfgraph.dialect import Array
from tfgraph.errors import Error, UnsupportedError, require
from tfgraph.limits import limits

MAX_PIXELS = 2**29  # TensorFlow's own bound.
START_OF_SCAN, END_OF_IMAGE, ADOBE_MARKER = b"\xff\xda", b"\xff\xd9", b"\xff\xee\x00\x0eAdobe"
GRAY_WEIGHTS = np.array([9797, 19234, 3737], np.uint32)  # libpng's, in units of 2**-15.
SRGB_GAMMA = 0.45455
PNG_CHANNELS = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}  # By color type.


@contextlib.contextmanager
def _reading(format: str) -> Iterator[None]:
    try:
        yield
    except (
        ValueError,
        OSError,
        SyntaxError,
        EOFError,
        LookupError,
        struct.error,
        zlib.error,
        Image.DecompressionBombError,
    ) as error:
        raise Error(f"the {format} file is damaged: {error}") from None


def _check_size(height: int, width: int, bytes_per_pixel: int, frames: int = 1) -> None:
    pixels = frames * height * width
    limits.check("max_tensor_bytes", pixels * bytes_per_pixel, f"the size in bytes of a {width}x{height} image")
    require(0 < pixels < MAX_PIXELS, f"an image must have 1 to {MAX_PIXELS - 1:,} pixels, found {width}x{height}")


def _with_channels(color: Array, channels: int, alpha: Array | int) -> Array:
    """Gray or RGB as gray, gray and alpha, RGB or RGBA."""
    color = color.repeat(3, -1) if channels > 2 and color.shape[-1] == 1 else color
    if channels % 2:
        return color
    return np.concatenate([color, np.broadcast_to(alpha, color[..., :1].shape).astype(color.dtype)], -1)


@_reading("JPEG")
def jpeg(file: bytes, channels: int, ratio: int, fast_dct: bool, fancy_upscaling: bool, recover: bool) -> Array:
    require(channels != 4, "a JPEG file cannot be decoded to 4 channels")
    height, width, colorspace, _ = simplejpeg.decode_jpeg_header(file, strict=False)
    scaled, finer = ([-(-size * eighths // 8) for size in (height, width)] for eighths in (8 // ratio, 8 // ratio + 1))
    if scaled == finer:  # The library infers the ratio from the size that is asked for.
        raise UnsupportedError(f"ratio = {ratio} is not supported for an image as small as {width}x{height}")
    height, width = scaled
    has_ink = colorspace in ("CMYK", "YCCK")
    channels = channels or (1 if colorspace == "Gray" else 3)
    _check_size(height, width, 4 if has_ink else channels)
    target = "CMYK" if has_ink and channels == 3 else "GRAY" if channels == 1 else "RGB"
    options = (target, fast_dct, not fancy_upscaling, height, width, ratio)
    try:
        pixels = simplejpeg.decode_jpeg(file, *options)
    except ValueError:  # TensorFlow puts up with any fault that libjpeg can pass over, except a missing end.
        if file.rfind(END_OF_IMAGE) < file.rfind(START_OF_SCAN):
            if recover:
                raise UnsupportedError(
                    "the JPEG file is truncated, and try_recover_truncated is not supported"
                ) from None
            raise Error("the JPEG file is truncated") from None
        pixels = simplejpeg.decode_jpeg(file, *options, strict=False)
    if target != "CMYK":
        return pixels
    light = (pixels if ADOBE_MARKER in file else 255 - pixels).astype(np.uint16)
    return (light[..., :3] * light[..., 3:] // 255).astype(np.uint8)


def _check_png_data(file: bytes, size: int) -> None:
    """Pillow would overlook a wrong checksum, and fill missing rows with black."""
    start, name, parts = 8, b"", []
    while name != b"IEND":
        length, name = struct.unpack_from(">I4s", file, start)
        chunk, start = file[start + 4 : start + 8 + length], start + 12 + length
        require(start <= len(file), "the PNG file is truncated")
        if name == b"IDAT":
            require(zlib.crc32(chunk).to_bytes(4) == file[start - 4 : start], "the PNG file has a wrong checksum")
            parts.append(chunk[4:])
    require(len(zlib.decompressobj().decompress(b"".join(parts), size)) == size, "the PNG file has too few rows")


def _png_samples(file: bytes, layout: str = "") -> Array:
    image: Any = PngImagePlugin.PngImageFile(io.BytesIO(file))
    if layout:
        image.tile = [(*tile[:3], layout) for tile in image.tile]
    return np.atleast_3d(np.array(image.convert("L") if image.mode == "1" else image))


def _deep_png_samples(file: bytes, count: int) -> Array:
    """Pillow keeps 16 bits for gray alone, so the other kinds are unpacked as bytes."""
    if count == 1:
        return _png_samples(file).astype(np.uint16)
    if count == 2:
        return _png_samples(file, "RGBA").view(">u2").astype(np.uint16)
    return _png_samples(file).astype(np.uint16) << 8 | _png_samples(file, f"{'RGBA'[:count]};16L")


def _gray(rgb: Array, gamma: float) -> Array:
    """libpng mixes in linear light if the file declares a gamma, and otherwise truncates 8-bit sums."""
    if abs(gamma - 1) <= 0.05:
        return ((rgb @ GRAY_WEIGHTS + (rgb.itemsize - 1) * 2**14) >> 15).astype(rgb.dtype)[..., None]
    if rgb.itemsize > 1:
        raise UnsupportedError("a 16-bit color PNG file with a gamma cannot be decoded to gray; ask for 3 channels")
    to_linear, from_linear = (np.rint(255 * np.linspace(0, 1, 256) ** g).astype(np.uint8) for g in (1 / gamma, gamma))
    mixed = from_linear[(to_linear[rgb] @ GRAY_WEIGHTS + 2**14) >> 15]
    return np.where(np.ptp(rgb, -1) == 0, rgb[..., 0], mixed)[..., None]


@_reading("PNG")
def png(file: bytes, channels: int) -> Array:
    """The samples have 8 bits, or 16 if the file's have."""
    width, height, depth, kind = struct.unpack_from(">IIBB", file, 16)
    _check_size(height, width, 8 if depth == 16 else 4)
    image: Any = PngImagePlugin.PngImageFile(io.BytesIO(file))
    transparent = image.info.get("transparency")
    gamma = SRGB_GAMMA if "srgb" in image.info else image.info.get("gamma") or 1
    _check_png_data(file, height * (1 + -(-width * depth * PNG_CHANNELS[kind] // 8)))
    if image.mode == "P":
        samples, transparent = np.array(image.convert("RGB" if transparent is None else "RGBA")), None
    else:
        samples = _deep_png_samples(file, PNG_CHANNELS[kind]) if depth == 16 else _png_samples(file)
    channels, top = channels or samples.shape[-1], np.iinfo(samples.dtype).max
    color, alpha = samples, 2**depth - 1  # TensorFlow does not scale this alpha up to 8 bits.
    if samples.shape[-1] % 2 == 0:
        color, alpha = samples[..., :-1], samples[..., -1:]
    elif transparent is not None:
        key = np.multiply(transparent, top // alpha if depth > 1 else 1)
        alpha = top * (color != key).any(-1, keepdims=True)
    return _with_channels(_gray(color, gamma) if channels == 1 and color.shape[-1] == 3 else color, channels, alpha)


@_reading("GIF")
def gif(file: bytes, channels: int, animated: bool) -> Array:
    """All frames, or the first. Each is painted over the one before, starting from black."""
    require(channels in (0, 3), f"a GIF file can only be decoded to 3 channels, not {channels}")
    image: Any = GifImagePlugin.GifImageFile(io.BytesIO(file))
    count = image.n_frames if animated else 1
    _check_size(image.height, image.width, 4, count)
    frames = np.zeros((count, image.height, image.width, 3), np.uint8)
    for index, frame in enumerate(frames):
        image.seek(index)
        if image.size != (frame.shape[1], frame.shape[0]) or (image.disposal_method > 1 and index + 1 < count):
            raise UnsupportedError("GIF frames that are erased, or that reach outside the image, are not supported")
        left, top, right, bottom = image.dispose_extent
        patch = np.asarray(image.convert("RGBA"))[top:bottom, left:right]
        frame[...] = frames[max(index - 1, 0)]
        np.copyto(frame[top:bottom, left:right], patch[..., :3], where=patch[..., 3:] > 0)
    return frames


@_reading("BMP")
def bmp(file: bytes, channels: int) -> Array:
    """TensorFlow copies the rows as they are stored, without regard to palettes or bit masks."""
    require(channels != 1, "a BMP file cannot be decoded to 1 channel")
    start, _, width, height, _, bits = struct.unpack_from("<IIiihh", file, 10)
    require(bits in (8, 24, 32), f"a BMP file must have 8, 24 or 32 bits a pixel, found {bits}")
    _check_size(abs(height), width, 4)
    stored = bits // 8
    row = -(-width * stored // 4) * 4
    require(
        len(file) == start + row * abs(height),
        f"the BMP file should have {start + row * abs(height)} bytes, but has {len(file)}",
    )
    rows = np.frombuffer(file, np.uint8, offset=start).reshape(-1, row)[:: -np.sign(height), : width * stored]
    pixels = rows.reshape(-1, width, stored)
    return _with_channels(pixels[..., 2::-1].copy(), channels or stored, pixels[..., 3:] if stored == 4 else 255)
