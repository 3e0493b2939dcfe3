# Service type: name and URL, in the shapes that the upstream install guides use.
image: { name: glance, url: 'http://127.0.0.1:@GLANCE_PORT@' }
placement: { name: placement, url: 'http://127.0.0.1:@PLACEMENT_PORT@' }
compute: { name: nova, url: 'http://127.0.0.1:@NOVA_PORT@/v2.1' }
network: { name: neutron, url: 'http://127.0.0.1:@NEUTRON_PORT@' }
load-balancer: { name: octavia, url: 'http://127.0.0.1:@OCTAVIA_PORT@' }
volumev3: { name: cinderv3, url: 'http://127.0.0.1:@CINDER_PORT@/v3/%(project_id)s' }
orchestration: { name: heat, url: 'http://127.0.0.1:@HEAT_PORT@/v1/%(project_id)s' }
