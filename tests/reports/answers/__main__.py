import os
import tempfile
from pathlib import Path

from tests.metrics import chinook
from tests.reports.answers.score import mistakes

with tempfile.TemporaryDirectory() as folder:
    os.environ.update(DESKHAND_HOME=folder, DESKHAND_ANALYTICS_URL=chinook.sqlite_url())
    from tests.reports.answers.results import scenes

    for phrasings in sorted(path.stem for path in Path(__file__).parent.glob("*.yaml")):
        missed, flagged = mistakes(scenes(Path(folder)), phrasings)
        print(f"{phrasings}: {200 - len(missed)} of 200 wrong caught, {len(flagged)} of 200 right flagged")
