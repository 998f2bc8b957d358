from modegate.agent.federation.detection import SETTLING_ROUNDS, Detector
from modegate.agent.federation.messages import Assessment
from modegate.agent.federation.rules import Rules


def alarms(detector, *rounds, entropy=0.3):
    """Each round is a list of the gateways' surprises."""
    reports = ({f"g{n}": Assessment(entropy, entropy, it, 100) for n, it in enumerate(each)} for each in rounds)
    return [number for number, each in enumerate(reports) if detector.sees_new_task(Rules(), each)]


def test_one_witness_waits_for_a_second_however_long():
    assert alarms(Detector(), *[[0.5, 0, 0]] * 500, [0.5, 0.5, 0]) == [500]


def test_a_slow_rise_is_seen_and_so_is_traffic_that_was_there_from_the_start():
    assert alarms(Detector(), *([number / 5000] * 3 for number in range(500)))
    assert alarms(Detector(), [0.5, 0.5, 0]) == [0]


def test_entropy_alone_is_no_new_task():
    detector = Detector()
    assert not alarms(detector, [0] * 5) + alarms(detector, [0] * 5, entropy=0.69)


def test_what_a_column_does_not_cure_grows_no_other_but_a_further_rise_does():
    assert alarms(Detector(), *[[0.5, 0.5], [0.5, 0.5], [0.2, 0.2]] * 20, [0.9, 0.9]) == [0, 60]


def test_witnesses_are_remembered_while_their_task_settles():
    detector = Detector()
    alarms(detector, [0.5, 0.5, 0], *[[0, 0, 0]] * (SETTLING_ROUNDS - 1))
    assert [detector.is_surprised(name) for name in ("g0", "g1", "g2")] == [True, True, False]
    alarms(detector, [0, 0, 0])
    assert not detector.is_surprised("g0")


def test_a_large_fleet_needs_more_witnesses():
    assert alarms(Detector(), [0.5] * 5 + [0] * 195, [0.5] * 6 + [0] * 194) == [1]
