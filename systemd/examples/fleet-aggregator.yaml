# yaml-language-server: $schema=/usr/share/modegate/aggregator.schema.json
# The aggregator of a fleet, as /etc/modegate/aggregator.yaml. `modegate fleet init` writes the files that it names.
mqtt:
  host: 10.0.0.5
  tls: {ca_file: ca.pem, cert_file: aggregator.pem, key_file: aggregator.key}
signing_key: signing.key
rounds:
  every_s: 3600
  gateways_per_round: 3
