"""The live Nodes, indexed. This is the costly part, and it outlives changes of policy."""

from collections.abc import Sequence

from webhook.capacity.node_reader import Node, NodeShape
from webhook.model.label_index import LabelIndex
from webhook.model.quantity import UNIT
from webhook.model.requirements import Term
from webhook.model.resources import NVIDIA_GPU


class Fleet:
    def __init__(self, nodes: Sequence[Node]) -> None:
        self.index = LabelIndex(node.labels for node in nodes)
        # For each shape, the bits of its Nodes in the index.
        self.members: dict[NodeShape, int] = {}
        for position, node in enumerate(nodes):
            self.members[node.shape] = self.members.get(node.shape, 0) | 1 << position
        # The declared and the Karpenter pools with a Node that advertises more GPUs than it has.
        self.pools_that_split = {
            shape.karpenter_pool or shape.pool
            for shape in self.members
            if 0 < shape.cards * UNIT < dict(shape.allocatable).get(NVIDIA_GPU, 0)
        }

    def count(self, pool: str, term: Term, cards: int) -> int:
        """How many of a pool's Nodes meet the term, and have all their GPUs."""
        sound = sum(
            members
            for shape, members in self.members.items()
            if shape.pool == pool and (NVIDIA_GPU in shape.uncounted or shape.cards >= cards)
        )
        return (sound & self.index.matching(term)).bit_count()
