from modegate.agent.scheduling.trace import Packet, Trace
from modegate.agent.simulation.schedules import Judge


def test_a_packet_is_heard_only_after_the_switch_and_for_its_whole_airtime():
    starts = [0.5, 1.04, 1.05, 1.9, 1.91, 2.5, 3.5]
    trace = Trace([Packet(start, "a", "lora", 0.1) for start in starts], ["lora", "ble"])
    assert Judge(trace).heard_by([(1.0, "lora"), (2.0, "ble"), (3.0, "")]) == [2, 3]


def test_rotation_gets_the_dwell_time_that_suits_the_trace():
    slow = [Packet(start, "a", "lora", 40) for start in (1, 123)]
    assert Judge(Trace(slow, ["lora", "zigbee"])).heard_by_best_rotation() == [0, 1]
