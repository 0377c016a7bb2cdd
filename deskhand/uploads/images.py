"""Telling an image by its content, and making the copy of it that a model is shown."""

import io
from typing import TYPE_CHECKING

from deskhand.errors import TooLarge

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_PIXELS = 70_000_000
LONGEST_SIDE = 1568
"""Of a model's copy. Providers scale a larger one down themselves."""

# Many cameras' JPEG files hold a preview too, and are then MPO to Pillow.
_TYPES = {
    "JPEG": "image/jpeg",
    "MPO": "image/jpeg",
    "PNG": "image/png",
    "GIF": "image/gif",
    "WEBP": "image/webp",
}
IMAGE_TYPES = frozenset(_TYPES.values())


def image_type(name: str, content: bytes) -> str | None:
    """Return the media type, or None if it is no image. Only the header is read."""
    from PIL.Image import DecompressionBombError, DecompressionBombWarning

    try:
        with _open(content) as image:
            if image.width * image.height <= MAX_PIXELS:
                return _TYPES[str(image.format)]
    except (DecompressionBombError, DecompressionBombWarning):
        pass
    except Exception:  # Pillow raises many kinds for a damaged header.
        return None
    raise TooLarge(f"The image {name!r} has over {MAX_PIXELS // 10**6} million pixels; send a smaller one.")


def for_model(content: bytes) -> bytes | None:
    """Return a small, upright JPEG that holds nothing but the pixels, or None if the image is damaged."""
    from PIL import Image, ImageOps

    try:
        with _open(content) as original:
            original.draft("RGB", (LONGEST_SIDE, LONGEST_SIDE))
            image = _in_plain_colours(original)
            image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
            image = ImageOps.exif_transpose(image).convert("RGBA")
    except Exception:  # And for damaged pixels.
        return None
    # A new image, since Pillow would save some of the old one's metadata again.
    bare, saved = Image.new("RGB", image.size, "white"), io.BytesIO()
    bare.paste(image, mask=image)
    bare.save(saved, "JPEG", quality=85)
    return saved.getvalue()


def _open(content: bytes) -> "Image":
    from PIL import Image  # Slow to import, and most clients send no file.

    return Image.open(io.BytesIO(content), formats=("JPEG", "PNG", "GIF", "WEBP"))


def _in_plain_colours(image: "Image") -> "Image":
    """A palette would be scaled with no smoothing, and 16 bits of grey would be clipped to white."""
    if image.mode == "I;16":
        return image.point(lambda value: value / 256).convert("L")
    return image if image.mode in ("RGB", "RGBA") else image.convert("RGBA")
