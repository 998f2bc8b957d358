"""Every driver that we ship, against the public contract."""

from modegate.drivers.simulated.contract import DriverContract


class TestRak3172(DriverContract):
    driver = "rak3172"


class TestRylr(DriverContract):
    driver = "rylr"


class TestRn2483(DriverContract):
    driver = "rn2483"


class TestM100(DriverContract):
    driver = "m100"


class TestPn532(DriverContract):
    driver = "pn532"


class TestXbee(DriverContract):
    driver = "xbee"


class TestBluetooth(DriverContract):
    driver = "bluetooth"
