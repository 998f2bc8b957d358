# A simulated site for `modegate simulate`. docs/simulation.md lists every key.
seed: 1
duration_s: 28800                 # one shift
start_hour: 6

tunnels:                          # lines through [x, y, z] in metres; they meet where they share a point
  roadway: [[0, 0, -300], [400, 0, -310], [900, 0, -325]]
  return: [[400, 0, -310], [400, 250, -310], [850, 250, -322]]

gateways:
  face-3: {tunnel: roadway, along_m: 380}

drivers:                          # lora: rak3172, rylr or rn2483. rfid: m100 or pn532
  lora: rak3172
  rfid: m100

senders:
  ch4:                            # becomes ch4-1 to ch4-4
    {count: 4, modes: lora-sf7, kind: gas, priority: 5, period_s: 15, tunnel: roadway}
  air:
    {count: 2, modes: lora-sf9, kind: airflow, period_s: 60, tunnel: return, loss: 0.1, retry_chance: 0.1, copy_gap_s: 3}
  roof:                           # installed as the face advances
    {count: 3, modes: lora-sf9, kind: strain, period_s: 120, along_m: [700, 900], appear_s: [600, 7200]}
  belt:                           # a mesh that reports together
    {count: 5, modes: zigbee, kind: temperature, period_s: 20, in_phase_s: 3, along_m: [250, 520], counter: none}
  refuge:
    {count: 3, modes: ble, kind: humidity, period_s: 10, copies: 3, along_m: [340, 395]}
  lamp:                           # a crew that walks past the reader
    {count: 3, modes: rfid, kind: location, period_s: 0.2, counter: visit, speed_m_s: 1.2, crew: true, along_m: [330, 450]}

interference:
  - {modes: [zigbee, ble], during_s: [3600, 3900], noise_db: 25}

# faults:                         # the same words can be typed while it runs
#   - {at_s: 60, do: unplug lora}
#   - {at_s: 90, do: clear lora}
