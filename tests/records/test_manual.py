"""What the example in docs/front-desk.md loads."""

import re

from tests.records.helpers import caller
from tests.support.needs import ROOT
from tools.orders import check_order_status


def test_loading_your_own_orders(database):
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/front-desk.md").read_text(), re.S)[1], {})
    status = caller("mei")(check_order_status, "A-17")
    assert (status.status, str(status.total), status.currency) == ("delivered", "59.80", "CNY")
