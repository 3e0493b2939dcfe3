key-manager: { name: barbican, url: 'http://127.0.0.1:@BARBICAN_PORT@' }
sharev2: { name: manilav2, url: 'http://127.0.0.1:@MANILA_PORT@/v2' }
dns: { name: designate, url: 'http://127.0.0.1:@DESIGNATE_PORT@' }
