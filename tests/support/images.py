"""Images as cameras and other programs save them."""

import io
import struct
import zlib

from PIL import ExifTags, Image


def saved(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def photo(size=(64, 48), orientation=1, kind="JPEG"):
    """Red in its stored top left quarter and blue elsewhere, with a place, a maker and a comment."""
    image = Image.new("RGB", size, "blue")
    image.paste("red", (0, 0, size[0] // 2, size[1] // 2))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Make] = orientation, "secret maker"
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (51.0, 30.0, 2.0)}
    return saved(image, kind, exif=exif, comment=b"secret comment", xmp=b"<x>secret place</x>")


def claiming(width, height):
    """A tiny PNG whose header claims this size."""
    png = saved(Image.new("1", (1, 1)))
    header = b"IHDR" + struct.pack(">II", width, height) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
