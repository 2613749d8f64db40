import pytest

from capacity.packing.ledger import Ledger
from capacity.packing.losses import Losing
from tests.capacity.packing.plans import mixed_fleet


@pytest.mark.parametrize("seed", range(6))
def test_the_short_cut_agrees_with_placing_everything(seed):
    fleet = mixed_fleet(seed, 16, 70, fullness=0.4 + 0.1 * seed)
    losing = Losing(Ledger(fleet.hosts, fleet.groups, fleet.placement), "binpack", seed)
    for lost in [*((h,) for h in range(16)), *((h, h + 1) for h in range(15))]:
        assert losing.unplaced(lost) == losing.outcome(lost)[1]
