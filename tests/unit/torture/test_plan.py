"""The faults that a seed gives."""

import pytest

from torture.plan import Kind, Victim, draw


def test_a_seed_gives_one_plan_and_a_longer_run_extends_it():
    short = draw(1, 60, workers=3, brokers=2)
    assert short == draw(1, 600, workers=3, brokers=2)[: len(short)]
    assert short != draw(2, 60, workers=3, brokers=2)


@pytest.mark.parametrize("seed", range(5))
def test_every_kind_comes_up_and_faults_of_one_scope_never_overlap(seed):
    faults = draw(seed, 900, workers=2, brokers=3, has_quorums=True, has_faulty_disks=True)
    assert {fault.kind for fault in faults} == set(Kind)
    free_at = {}
    for fault in faults:
        assert fault.at_s >= free_at.get(fault.scope, 0)
        free_at[fault.scope] = fault.at_s + fault.lasts_s


def test_a_site_of_one_broker_has_no_leaders_to_move():
    kinds = {kind for kind in Kind if kind.victim not in (Victim.SITE, Victim.QUORUM, Victim.DISK)}
    assert {fault.kind for fault in draw(1, 300, workers=2, brokers=1)} == kinds
