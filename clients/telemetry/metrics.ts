// Each metric joins prom-client's own registry. The starter adds the gauges that page.
import { Counter, Histogram } from 'prom-client';

export const cloudCalls = new Counter({
  name: 'capo_teardown_cloud_calls_total',
  help: 'Calls to OpenStack, by service and HTTP status ("error" if there was no reply).',
  labelNames: ['service', 'status'],
});

export const deletions = new Counter({
  name: 'capo_teardown_deletions_total',
  help: 'Deletes that the cloud accepted, by resource kind.',
  labelNames: ['kind'],
});

export const stepDuration = new Histogram({
  name: 'capo_teardown_step_duration_seconds',
  help: 'Time from the start of a step to its end, blocked time included.',
  labelNames: ['step'],
  buckets: [1, 5, 15, 60, 300, 1800, 10_800, 86_400],
});

export const teardownsOpened = new Counter({
  name: 'capo_teardown_opened_total',
  help: 'Teardowns that the starter has opened, for a cluster or for a stuck machine.',
  labelNames: ['scope'],
});
