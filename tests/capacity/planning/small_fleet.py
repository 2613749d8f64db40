from capacity.units import GIB


def six_nodes(make_node):
    """Of 32 GiB, in two datacenters. Each runs a workload of its own that asks for 20 GiB. Gives the workloads."""
    nodes = [make_node(f"n{index}", labels={"datacenter": "ab"[index % 2], "class": "big"}) for index in range(6)]
    return [node.workload(node.start(f"w{index}", limit=20 * GIB)) for index, node in enumerate(nodes)]
