# yaml-language-server: $schema=/usr/share/modegate/gateway.schema.json
# Four radios at a coal face, on a supply that feeds three at a time.
gateway: face-3
position_m: [380, 0, -310]
mqtt: {host: 10.0.0.5}

schedule:
  max_radios_on: 3

radios:
  lora:
    driver: rak3172
    port: /dev/serial/by-id/usb-1a86_USB_Serial-if00-port0
    payload: gas-node
    always_on: true                      # one mode and never off, as a critical sensor needs
    modes:
      gas: {frequency_mhz: 868.1, spreading_factor: 9}
  mesh:                                  # a ZigBee coordinator stays on by default
    driver: xbee
    port: /dev/serial/by-id/usb-FTDI_FT231X_USB_UART_D30AB1CD-if00-port0
  tags:                                  # the reader and Bluetooth share what is left
    driver: m100
    port: /dev/serial/by-id/usb-Silicon_Labs_CP2102_USB_to_UART_Bridge_Controller_0001-if00-port0
    region: eu
  beacons:
    driver: bluetooth

payloads:
  gas-node:
    format: binary
    byte_order: big
    checksum: crc16-modbus
    fields:
      - {name: sender, type: u16}
      - {name: counter, type: u16}
      - {name: ch4_percent, type: u16, scale: 0.01, unit: "%", invalid: 65535}
      - {name: co_ppm, type: u16, unit: ppm, invalid: 65535}

sensors:
  ch4-return: {radio: lora, address: 12, period_s: 15, priority: 5, critical: true, kind: gas, position_m: [400, 120, -310]}
  belt-drive: {radio: mesh, address: 0013A20040522BAA, period_s: 60, kind: temperature, position_m: [260, 0, -306]}
  refuge: {radio: beacons, address: "A4:C1:38:00:00:01", period_s: 10, kind: humidity, position_m: [365, 4, -310]}
