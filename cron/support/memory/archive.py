"""A job's stored bodies, in memory as they are on disk. Pure, so it can go to a worker.

Neighbours have a difference in each direction, and some bodies are whole. So there are two ways to
nearly every body, and a damaged row is only a way that is closed.
"""

from collections import deque
from collections.abc import Iterator, Mapping

from cron.support.memory.compression import compress, decompress, patched


def key_of(digest: str) -> str:
    return digest[:24]


class Archive(Mapping[str, bytes]):
    """Deflated bodies by digest. `raw` is quicker, above all for neighbours in either order."""

    def __init__(self, ways: dict[str, dict[str, bytes]]) -> None:
        """`ways[target][base]` is a difference or, for the base '', the deflated body."""
        self._ways = ways
        self._last = ("", b"")

    def raw(self, digest: str) -> bytes:
        """Raises KeyError."""
        if not (path := self._path_to(key_of(digest))):
            raise KeyError(digest)
        base, body = path[0], self._last[1]
        for target in path[1:]:
            data = self._ways[target][base]
            base, body = target, patched(body, data) if base else decompress(data)
        self._last = base, body
        return body

    def __getitem__(self, digest: str) -> bytes:
        return self._ways.get(key_of(digest), {}).get("") or compress(self.raw(digest))

    def __contains__(self, digest: object) -> bool:
        return bool(self._path_to(key_of(str(digest))))

    def __iter__(self) -> Iterator[str]:
        return filter(self.__contains__, self._ways)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _path_to(self, target: str) -> list[str]:
        """The shortest one from nothing, or from the body that was read last."""
        leads_to: dict[str, str | None] = {target: None}
        queue = deque([target] if target else [])
        while queue:
            if (key := queue.popleft()) in ("", self._last[0]):
                path = [key]
                while later := leads_to[path[-1]]:
                    path.append(later)
                return path
            for base in self._ways.get(key, ()):
                if base not in leads_to:
                    leads_to[base] = key
                    queue.append(base)
        return []
