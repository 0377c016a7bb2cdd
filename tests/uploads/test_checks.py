"""What is taken as a file, and what is refused."""

import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from deskhand import InvalidInput, acting_as, context
from deskhand.uploads import MAX_FILES, MAX_MESSAGE_BYTES, read_files
from deskhand.uploads.images import LONGEST_SIDE, for_model
from tests.support.images import claiming, photo, saved


@pytest.mark.parametrize(
    ("name", "content", "media_type"),
    [
        ("photo", photo(), "image/jpeg"),
        ("photo.JPG", photo(kind="PNG"), "image/png"),
        ("photo.csv", photo(kind="WEBP"), "image/webp"),
        ("page.png", b"<script>alert(1)</script>", "application/octet-stream"),
        ("SALES.CSV", b"a,b\n1,2", "text/csv"),
        ("invoice.pdf", b"%PDF-1.7", "application/pdf"),
        ("notes", b"hello", "application/octet-stream"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_only_its_content_makes_a_file_an_image(name, content, media_type):
    assert read_files([(name, content)])[0].media_type == media_type


@pytest.mark.parametrize(
    ("given_name", "name"),
    [
        ("../../etc/passwd", "passwd"),
        ("C:\\Users\\ada\\发票.pdf", "发票.pdf"),
        ("a\r\nSet-Cookie: b", "aSet-Cookie: b"),
        ("photo\u202egpj.exe", "photogpj.exe"),
        ("cafe\u0301\udc80.txt", "café.txt"),
    ],
    ids=range(5),
)
def test_a_name_is_made_plain(given_name, name):
    assert read_files([(given_name, b"x")])[0].name == name


@pytest.mark.parametrize(
    ("files", "says"),
    [
        ("photo.jpg", "must be a list"),
        (("photo.jpg", b"x"), "must be a list"),
        ([b"bytes"], "a name and its bytes"),
        ([("a.txt", "text")], "a name and its bytes"),
        (["nowhere.jpg"], "Cannot read 'nowhere.jpg'"),
        (["."], "Cannot read"),
        ([("a.txt", b"")], "is empty"),
        ([("..", b"x")], "needs a name"),
        ([("a" * 256, b"x")], "needs a name"),
        ([("a", b"x")] * (MAX_FILES + 1), "10 files at most"),
        ([("a", bytes(MAX_MESSAGE_BYTES // 2 + 1))] * 2, "25 MB in all"),
        *(([("a.png", claiming(side, side))], "70 million pixels") for side in (8400, 10_000, 100_000)),
    ],
)
def test_what_is_refused(files, says):
    with pytest.raises(InvalidInput, match=says):
        read_files(files)


def test_a_tool_is_tested_with_files(tmp_path):
    (tmp_path / "a.txt").write_text("one")
    with acting_as("ada", files=[tmp_path / "a.txt", ("b.txt", b"two")]):
        assert [(each.name, each.content) for each in context().files] == [
            ("a.txt", b"one"),
            ("b.txt", b"two"),
        ]


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize(("orientation", "red_at"), [(1, (0, 0)), (3, (-1, -1)), (6, (-1, 0)), (8, (0, -1))])
def test_the_models_copy_is_upright_and_bare(kind, orientation, red_at):
    original = photo((64, 48), orientation, kind)
    copy = for_model(original)
    image = Image.open(io.BytesIO(copy))
    assert image.size == ((48, 64) if orientation > 4 else (64, 48))
    assert image.getpixel(red_at)[0] > 200
    assert b"secret" in original
    assert b"secret" not in copy
    assert not image.getexif()


def test_the_models_copy_is_scaled_down():
    assert Image.open(io.BytesIO(for_model(photo((3200, 1600), 6)))).size == (LONGEST_SIDE // 2, LONGEST_SIDE)


@pytest.mark.parametrize(
    ("image", "kind", "grey"),
    [
        (Image.new("RGBA", (8, 8), (0, 0, 0, 0)), "PNG", 255),
        (Image.new("I;16", (8, 8), 2**15), "PNG", 128),
        (Image.new("CMYK", (8, 8), (0, 0, 0, 255)), "JPEG", 0),
        (Image.new("L", (8, 8), 60), "GIF", 60),
    ],
)
def test_the_models_copy_looks_the_same(image, kind, grey):
    assert Image.open(io.BytesIO(for_model(saved(image, kind)))).getpixel((4, 4)) == pytest.approx(
        [grey] * 3, abs=2
    )


@given(
    st.sampled_from([photo(kind=kind) for kind in ("JPEG", "PNG", "WEBP")]),
    st.integers(1, 600),
    st.binary(max_size=2),
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_damaged_image_is_refused_shown_or_left_unshown(whole, at, noise):
    damaged = whole[:at] + noise + whole[at + 2 :] if noise else whole[:at]
    try:
        (upload,) = read_files([("a", damaged)])
    except InvalidInput:
        return
    assert upload.content == damaged
    assert (for_model(damaged) or b"\xff\xd8").startswith(b"\xff\xd8")
