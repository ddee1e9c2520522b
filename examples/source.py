"""A source for --source-exec. It serves a collection's manifest: put a query to your own service in `find`."""

import json
import sys
from pathlib import Path
from typing import Any

PAGE_SIZE = 50

FOLDER = Path(sys.argv[1]).resolve()
ITEMS = [json.loads(line) for line in (FOLDER / "items.jsonl").read_text(encoding="utf-8").splitlines()]


def find(tags: list[str], page: int) -> list[dict[str, Any]]:
    """One page of the items that have all these tags. Each needs `tags`, and a `url` or a `file`."""
    found = [item for item in ITEMS if set(tags) <= set(item["tags"])]
    return [item | {"file": str(FOLDER / item["file"])} for item in found[page * PAGE_SIZE :][:PAGE_SIZE]]


for line in sys.stdin:
    request = json.loads(line)
    print(json.dumps(find(request["tags"], request["page"])), flush=True)
