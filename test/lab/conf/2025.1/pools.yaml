# Designate's one pool. Nothing is sent to these addresses: see python/lab_designate.py.
- name: default
  attributes: {}
  ns_records: [{ hostname: ns.lab.test., priority: 1 }]
  nameservers: [{ host: 127.0.0.1, port: 53 }]
  targets: [{ type: lab, masters: [{ host: 127.0.0.1, port: 53 }], options: {} }]
