"""What files cost a worker: scaling a photo for the model, and importing and querying a sheet that was sent."""

import io
import os
import random
import resource
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta

from PIL import Image

from deskhand.importing.sent_sheets import sheets_in
from deskhand.uploads import read_files
from deskhand.uploads.images import for_model


def cpu_ms(work: Callable[[], object]) -> str:
    began = time.process_time()
    work()
    return f"{1000 * (time.process_time() - began):,.0f} ms"


def photo(width: int, height: int) -> bytes:
    file = io.BytesIO()
    Image.effect_noise((width // 4, height // 4), 40).resize((width, height)).convert("RGB").save(
        file, "JPEG"
    )
    return file.getvalue()


def sheet(rows: int) -> bytes:
    draw = random.Random(1).randrange
    lines = (
        f"{date(2025, 1, 1) + timedelta(draw(365))},Region {draw(8)},Product {draw(500)},{draw(9)},{draw(9999) / 100}"
        for _ in range(rows)
    )
    return "\n".join(["Date,Region,Product,Quantity,Amount", *lines]).encode()


def measure_photo(width: int, height: int) -> None:
    content = photo(width, height)
    print(
        f"A photo of {width * height / 1e6:.0f} million pixels: scaled in {cpu_ms(lambda: for_model(content))}"
    )


def measure_sheet(rows: int) -> None:
    files, sheets = read_files([("sales.csv", sheet(rows))]), []
    imported = cpu_ms(lambda: sheets.extend(sheets_in(files, {})))

    def query() -> None:
        with sheets[0].metrics.query(["amount"], ["region"], now=datetime.now(UTC)) as answer:
            list(answer.rows)

    size = files[0].size / 2**20
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    print(f"{rows:,} rows, {size:.1f} MB: imported in {imported}, queried in {cpu_ms(query)}; peak {peak} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ["DESKHAND_HOME"] = home
        for rows in (10, 6000, 60_000, 600_000):
            measure_sheet(rows)
        measure_photo(4000, 3000)
        measure_photo(8000, 6000)
