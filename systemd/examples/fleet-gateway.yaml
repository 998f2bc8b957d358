# yaml-language-server: $schema=/usr/share/modegate/gateway.schema.json
# One gateway of a fleet that learns together; fleet-aggregator.yaml is the other end.
# `modegate fleet init` writes the keys and certificates that both name.
gateway: face-3                          # the name in its certificate
mqtt:
  host: 10.0.0.5
  tls: {ca_file: ca.pem, cert_file: gateway.pem, key_file: gateway.key}
federation:
  aggregator_key: aggregator.pub
neighbours: [face-2, face-4]             # they hear the same sensors, and share out the modes

radios:
  lora:
    driver: rak3172
    port: /dev/serial/by-id/usb-1a86_USB_Serial-if00-port0
    payload: line
    modes:                               # neighbours match modes by name
      near: {frequency_mhz: 868.1, spreading_factor: 7}
      far: {frequency_mhz: 868.1, spreading_factor: 10}

payloads:
  line:                                  # such as "12,311,21.5"
    format: text
    fields: [{name: sender}, {name: counter}, {name: temperature_c}]
