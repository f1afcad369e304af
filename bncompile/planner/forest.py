"""Disjoint sets of integers. NetworkX has them too, but takes longer to import than a small plan to make."""


class Forest:
    def __init__(self) -> None:
        self._above: dict[int, int] = {}

    def find(self, item: int) -> int:
        """The item that stands for the set of this one."""
        path = []
        while item in self._above:
            path.append(item)
            item = self._above[item]
        self._above.update(dict.fromkeys(path, item))
        return item

    def merge(self, item: int, into: int) -> None:
        """Unite two different sets. What stood for the second stands for both."""
        self._above[self.find(item)] = self.find(into)
