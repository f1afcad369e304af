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


def compressed(tree: Tree, allowance: float, tolerated: int = 0) -> Tree:
    """A copy with the paths longer than `tolerated` shortened, by Miller and Reif's tree contraction.

    Two finished operands that wait, one above the other, for the same unfinished one are multiplied with
    each other meanwhile, if that adds at most `allowance` terms. With no limit the height is logarithmic.
    """
    tree = tree.copy()
    longest = _longest_paths(tree)
    parent, scopes, entries = tree.parent, tree.scopes, tree.entries
    finished = [node < tree.inputs for node in range(len(scopes))]
    scheduled = finished[:]

    def pair_up(node: int) -> bool:
        if scheduled[node] or longest[node] <= tolerated or not tree.can_rotate(node):
            return False
        above, kept, raised = parent[node], tree.left[node], tree.right[node]
        lowered = tree.other_child(above, node)
        if finished[raised]:
            kept, raised = raised, kept
        if not (finished[kept] and finished[lowered]):
            return False
        after = entries[scopes[kept] | scopes[lowered]] + entries[scopes[raised] | scopes[above]]
        if after - entries[tree.bag(node)] - entries[tree.bag(above)] > allowance:
            return False
        tree.rotate(node, raised)
        return True

    # Along a path, pairs must be taken in order for every operand to get a partner.
    level = [child for node in tree.upwards() for child in (tree.left[node], tree.right[node]) if finished[child]]
    while level and not finished[tree.root]:
        following = []
        for operand in level:
            node = parent[operand]
            if scheduled[node]:
                continue
            sibling = tree.other_child(node, operand)
            if not finished[sibling]:
                if pair_up(sibling):
                    node = sibling
                elif not pair_up(node):
                    continue
            scheduled[node] = True
            following.append(node)
        for node in following:
            finished[node] = True
        level = following
    centre(tree)
    return tree


def _longest_paths(tree: Tree) -> list[int]:
    """The length of the longest path from an input to the root through each node."""
    heights = tree.heights()
    longest = [heights[tree.root]] * len(heights)
    for node in reversed(tree.upwards()):
        for child in (tree.left[node], tree.right[node]):
            longest[child] = longest[node] - (heights[node] - 1 - heights[child])
    return longest
