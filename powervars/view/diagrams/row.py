"""The order of a linear graph's nodes along their row."""

from collections.abc import Sequence
from functools import partial

import networkx as nx
import numpy as np

Pair = tuple[str, str]
CROSSING = 4
# Each try costs about the square of the number of edges, so larger graphs get fewer.
WORK = 4_000_000
MOST_TRIES = 4000


def node_order(nodes: Sequence[str], joined: Sequence[Pair], coupled: Sequence[Pair]) -> list[str]:
    """An order, from the first node on, in which few of the `joined` pairs cross and all pairs are close."""
    number = {node: index for index, node in enumerate(nodes)}
    arcs, ties = (
        np.array(sorted({(number[a], number[b]) for a, b in pairs}), dtype=int).reshape(-1, 2)
        for pairs in (joined, coupled)
    )

    def cost(order: list[int]) -> float:
        place = np.argsort(order)
        low, high = np.sort(place[arcs], axis=1).T
        crossings = ((low[:, None] < low) & (low < high[:, None]) & (high[:, None] < high)).sum()
        stretch = (high - low).sum() + 2 * np.abs(np.diff(place[ties])).sum()
        return float(CROSSING * crossings + stretch + 0.4 * place[0])

    order = _depth_first(len(nodes), [*arcs.tolist(), *ties.tolist()])
    best, tries = cost(order), min(MOST_TRIES, WORK // (1 + len(arcs) ** 2))
    improved = True
    while improved:
        improved = False
        for start, end in ((i, i + span) for span in range(1, len(order)) for i in range(len(order) - span)):
            piece = order[start : end + 1]
            for changed in piece[::-1], piece[1:] + piece[:1], piece[-1:] + piece[:-1]:
                trial = order[:start] + changed + order[end + 1 :]
                if (score := cost(trial)) < best:
                    order, best, improved = trial, score, True
            if (tries := tries - 3) < 0:
                return [nodes[index] for index in order]
    return [nodes[index] for index in order]


def _depth_first(count: int, pairs: list[list[int]]) -> list[int]:
    """Dead ends come first, so that they stay beside the node that they hang from."""
    graph = nx.empty_graph(count)
    graph.add_edges_from(pairs)
    dead_ends_first = partial(sorted, key=lambda node: (len(graph[node]) > 1, node))
    return list(nx.dfs_preorder_nodes(graph, sort_neighbors=dead_ends_first))
