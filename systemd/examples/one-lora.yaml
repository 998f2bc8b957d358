# yaml-language-server: $schema=/usr/share/modegate/gateway.schema.json
# One LoRa module, and sensors on three spreading factors. The module hears one at a time, so the modes take turns.
gateway: "{hostname}"                    # boards cloned from one image each take their host's name
mqtt: {host: 127.0.0.1}

radios:
  lora:
    driver: rak3172
    port: /dev/serial/by-id/usb-1a86_USB_Serial-if00-port0
    payload: gas-node
    modes:
      near: {frequency_mhz: 868.1, spreading_factor: 7}
      middle: {frequency_mhz: 868.1, spreading_factor: 9}
      far: {frequency_mhz: 868.1, spreading_factor: 12}

payloads:
  gas-node:
    format: binary
    byte_order: big
    fields:                              # `sender` and `counter` identify a reading; the rest are values
      - {name: sender, type: u16}
      - {name: counter, type: u16}
      - {name: ch4_percent, type: u16, scale: 0.01, unit: "%", invalid: 65535}

sensors:                                 # optional: other senders are delivered as lora-<address>
  ch4-intake: {radio: lora, address: 11, mode: near, period_s: 30}
  ch4-return: {radio: lora, address: 12, mode: far, period_s: 60, priority: 5}
