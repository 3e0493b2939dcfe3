import { ok, refuse, routes, title, webobNotFound, type ServiceDefinition } from './service.js';

export const IMAGE = {
  id: 'c462bf6e-6b72-4222-9abe-4f2a72d57d20',
  name: 'node',
  status: 'active',
  visibility: 'public',
  disk_format: 'raw',
  container_format: 'bare',
  tags: [],
};

export const glance: ServiceDefinition = {
  name: 'image',
  base: /^\/v2/,
  versions: { status: 300, id: 'v2.16', path: '/v2' },
  routes: routes(undefined, {
    'GET /images': ({ filters }) =>
      ok({
        images: [IMAGE].filter(({ name }) => name === (filters.get('name') ?? name)),
        first: '/v2/images',
        schema: '/v2/schemas/images',
      }),
    'GET /images/:id': ({ params: { id } }) =>
      id === IMAGE.id ? ok(IMAGE) : refuse(404, `No image found with ID ${id}`),
  }),
  errorBody: ({ status, message }) => ({
    message,
    code: `${status} ${title(status)}`,
    title: title(status),
  }),
  wrongPath: webobNotFound,
};
