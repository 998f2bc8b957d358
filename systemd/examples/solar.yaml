# yaml-language-server: $schema=/usr/share/modegate/gateway.schema.json
# A solar gateway on a tailings dam. The panel feeds one radio at a time, and the link is often down.
gateway: "{hostname}"
mqtt:
  host: broker.example.org
  tls: {}
  drain_per_s: 20                        # a backlog must not choke a thin link
history_days: 30

schedule:
  power_budget_mw: 250

lines:
  lora-power: {chip: gpiochip0, offset: 17}

radios:
  lora:
    driver: rylr
    port: /dev/ttyAMA0
    power_line: lora-power               # cut whenever the radio is off
    power_mw: 200                        # with its regulator; leave out for the datasheet's figure
    payload: piezometer
  beacons:
    driver: bluetooth
    power_mw: 150

payloads:
  piezometer:                            # such as "311,104.25,3.58"
    format: text
    fields:
      - {name: counter}
      - {name: pressure_kpa, unit: kPa}
      - {name: battery_v, unit: V}

sensors:
  toe-north: {radio: lora, address: 21, period_s: 600, priority: 3, kind: pressure}
  toe-south: {radio: lora, address: 22, period_s: 600, priority: 3, kind: pressure}
  cabinet: {radio: beacons, address: "A4:C1:38:00:00:01", period_s: 60, priority: 0.5, kind: temperature}
