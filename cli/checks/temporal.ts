import { temporalOfStarter } from '../../clients/kubernetes/lease.js';
import { configuredTemporal, connectClient } from '../../clients/temporal/connection.js';
import { CLUSTER_ATTRIBUTE, STATE_ATTRIBUTE } from '../../model/teardown/workflow.js';
import { count } from '../../model/util/text.js';
import { unlessHidden, type Management } from '../../operations/management.js';
import { checksOf, type Check } from './check.js';

export async function checkTemporal({ settings: { taskQueue } }: Management): Promise<Check[]> {
  const check = checksOf('temporal');
  const access = configuredTemporal();
  if (!access)
    return [
      check('server', 'ok', 'none is configured, so `run` and `start` bring up an embedded one'),
    ];

  const { namespace, options } = access;
  const { connection, workflowService } = await connectClient(access);
  const { pollers } = await workflowService.describeTaskQueue({
    namespace,
    taskQueue: { name: taskQueue },
  });
  const searchable = await workflowService
    .countWorkflowExecutions({
      namespace,
      query: `${CLUSTER_ATTRIBUTE} = "" AND ${STATE_ATTRIBUTE} = ""`,
    })
    .then(
      () => true,
      () => false,
    );
  await connection.close();
  const noWorker =
    'no worker polls this task queue. That is right only if workers are started on demand.';
  const unregistered = `to filter runs in the UI, register ${CLUSTER_ATTRIBUTE} and ${STATE_ATTRIBUTE} as Keyword`;
  return [
    check(options.address, 'ok', `serves the namespace ${namespace}`),
    pollers.length > 0
      ? check(taskQueue, 'ok', `polled by ${count(pollers.length, 'worker')}`)
      : check(taskQueue, 'warning', noWorker),
    searchable
      ? check('search attributes', 'ok', 'registered')
      : check('search attributes', 'warning', unregistered),
  ];
}

export async function checkStarter({ kube, records }: Management): Promise<Check[]> {
  const check = checksOf('temporal');
  const temporal = await temporalOfStarter(kube, records.namespace).catch(unlessHidden);
  if (temporal?.outage)
    return [check('installation', 'failed', `its teardowns wait. ${temporal.outage}`)];
  const message =
    "it uses Temporal's development server, which Temporal says is not for production. Set the chart's temporal.address.";
  return temporal?.server === 'embedded' ? [check('installation', 'warning', message)] : [];
}
