"""Makes a contraction tree shallow, since the runtime pays for each level as well as for each term."""

from bncompile.planner.tree import Tree


def centre(tree: Tree) -> None:
    """Move the root to the middle of the longest path. Every bag stays as it is, except the root's."""
    if tree.root < tree.inputs:
        return
    heights = tree.heights()
    while True:
        low, high = sorted((tree.left[tree.root], tree.right[tree.root]), key=heights.__getitem__)
        if heights[high] <= heights[low] + 1 or not tree.can_rotate(high):
            return
        kept, raised = sorted((tree.left[high], tree.right[high]), key=heights.__getitem__)
        if heights[kept] == heights[raised]:
            return
        tree.rotate(high, raised)
        heights[high] = 1 + max(heights[kept], heights[low])
