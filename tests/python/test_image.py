"""ImageDecoder, against Pillow."""

import io
import shutil
import struct
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from PIL import Image

import plait
from support import BUILD, Array, model, normal, refusal

KINDS = {
    "BMP": "1 L P RGB",
    "JPEG": "L RGB",
    "JPEG2000": "L LA RGB RGBA",
    "PNG": "1 L LA P RGB RGBA",
    "PPM": "1 L RGB",
    "TIFF": "1 L P RGB RGBA",
    "WEBP": "RGB RGBA",
}


def decoder(pixel_format: str = "RGB") -> bytes:
    body = f'y = ImageDecoder<pixel_format="{pixel_format}">(x)'
    return model(f"(uint8[N] x) => (uint8[H,W,C] y) {{ {body} }}")


def decoded(file: bytes, pixel_format: str = "RGB") -> Array:
    session = plait.InferenceSession(decoder(pixel_format))
    return np.asarray(session.run(None, {"x": np.frombuffer(file, np.uint8)})[0])


def encoded(kind: str, mode: str = "RGB", **options: Any) -> bytes:
    pixels = (128 + 40 * normal(13, 21, 4)).clip(0, 255).astype(np.uint8)
    file = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(file, kind, **options)
    return file.getvalue()


def assert_like_pillow(file: bytes) -> None:
    image = Image.open(io.BytesIO(file)).convert("RGBA").convert("RGB")
    np.testing.assert_array_equal(decoded(file), np.array(image))
    np.testing.assert_array_equal(decoded(file, "BGR"), np.array(image)[..., ::-1])
    np.testing.assert_array_equal(decoded(file, "Grayscale")[..., 0], np.array(image.convert("L")))


@pytest.mark.parametrize("kind", KINDS)
def test_each_format_is_decoded_in_each_mode(kind: str) -> None:
    for mode in KINDS[kind].split():
        assert_like_pillow(encoded(kind, mode))


def test_rarer_forms_are_decoded() -> None:
    assert_like_pillow(encoded("JPEG", progressive=True))
    assert_like_pillow(encoded("JPEG2000", no_jp2=True))
    assert_like_pillow(encoded("TIFF", compression="tiff_lzw"))
    assert_like_pillow(b"P1 # bits\n3 2\n010 1 1\n0")
    assert_like_pillow(b"P3\n2 1\n15\n0 7 15 1 2 3\n")


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_cut_short_gives_an_empty_image_in_silence(
    kind: str, capfd: pytest.CaptureFixture[str]
) -> None:
    file = encoded(kind)
    for length in (0, 3, 20, len(file) // 2):
        assert decoded(file[:length]).shape == (0, 0, 3)
    assert capfd.readouterr() == ("", "")


def test_what_is_too_large_or_not_supported_is_refused() -> None:
    bmp = encoded("BMP")
    for file in (b"P5 99999 99999 255 ", bmp[:18] + struct.pack("<ii", 99999, -99999) + bmp[26:]):
        with pytest.raises(plait.Error, match="99999 by 99999 pixels"):
            decoded(file)
    with pytest.raises(plait.Error, match="jpeg with CMYK colours is not supported"):
        decoded(encoded("JPEG", "CMYK"))
    with pytest.raises(plait.Error, match="bmp with run-length coding is not supported"):
        decoded(bmp[:30] + struct.pack("<i", 1) + bmp[34:])
    with pytest.raises(plait.Error, match="webp with animation is not supported"):
        decoded(encoded("WEBP", save_all=True, append_images=[Image.new("RGB", (21, 13))]))
    with pytest.raises(plait.Error, match="tiff with this kind of samples"):
        decoded(encoded("TIFF", "F"))
    with pytest.raises(plait.Error, match="colours other than whole RGB or gray"):
        decoded(encoded("JPEG2000", "YCbCr"))


def test_a_format_that_was_not_built_is_refused(tmp_path: Path) -> None:
    shutil.copy(BUILD / "plugins" / "image.so", tmp_path)
    (tmp_path / "model.onnx").write_bytes(decoder())
    np.savez(tmp_path / "inputs.npz", x=np.frombuffer(encoded("PNG"), np.uint8))
    words = ["--input", tmp_path / "inputs.npz", "--set", f"pipeline.plugin_path={tmp_path}"]
    assert "to decode png, build Plait with" in refusal("run", tmp_path / "model.onnx", *words)
