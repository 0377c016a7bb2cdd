from contextlib import closing

import pytest

from deskhand.knowledge import KnowledgeBase


class Shelf(KnowledgeBase):
    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)

    def sources(self, query, roles=("customer",)):
        return [each.source for each in self.search(query, roles)]


@pytest.fixture
def shelf(tmp_path):
    with closing(Shelf(tmp_path / "knowledge")) as shelf:
        yield shelf
