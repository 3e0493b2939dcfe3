// The lab has no Manila, so no contract test covers this file.
import { createStored, requireOwnProject, storedRoutes } from './cinder.js';
import { namedFault, ok, omit, routes, sent, webobNotFound } from './service.js';
import type { ServiceDefinition } from './service.js';

export const manila: ServiceDefinition = {
  name: 'share',
  base: /^\/v2(\/(?<project>[0-9a-f]{32}))?/,
  versions: { status: 300, id: 'v2.0', path: '/v2', min: '2.0', max: '2.70' },
  routes: [
    ...storedRoutes('share', (_, share) => omit(share, 'hidden')),
    ...routes('share', {
      'POST /shares': (request) =>
        ok({ share: omit(createStored(request, 'share', sent(request, 'share')), 'hidden') }),
    }),
  ],
  admit: requireOwnProject,
  errorBody: namedFault,
  wrongPath: webobNotFound,
};
