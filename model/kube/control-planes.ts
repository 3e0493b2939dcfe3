// The control plane providers that we know, with the names from their source.
// All of their kinds are in the group controlplane.cluster.x-k8s.io.
import { PRE_TERMINATE_HOOK } from './names.js';
import type { KubeObject } from './objects.js';

interface ControlPlaneProvider {
  controller: string;
  finalizers: string[];
  /** The pre-terminate hook that it puts on Machines. With a value, only that value is its own. */
  hook?: { name: string; value?: string };
  /** It runs as pods, perhaps in another cluster. We cannot see when those are gone. */
  hosted?: true;
}

/** By kind. */
export const CONTROL_PLANES: Record<string, ControlPlaneProvider> = {
  KubeadmControlPlane: {
    controller: 'the kubeadm control plane controller',
    finalizers: ['kubeadm.controlplane.cluster.x-k8s.io'],
    hook: { name: `${PRE_TERMINATE_HOOK}/kcp-cleanup` },
  },
  RKE2ControlPlane: {
    controller: 'the RKE2 control plane controller',
    // Its first releases misspelled the name.
    finalizers: ['rke2.controlplane.cluster.x-k8s.io', 'rke2.controleplane.cluster.x-k8s.io'],
    hook: { name: `${PRE_TERMINATE_HOOK}/rke2-cleanup` },
  },
  KThreesControlPlane: {
    controller: 'the k3s control plane controller',
    finalizers: ['kthrees.controlplane.cluster.x-k8s.io'],
    hook: { name: PRE_TERMINATE_HOOK, value: 'k3s' },
  },
  TalosControlPlane: {
    controller: 'the Talos control plane controller',
    finalizers: ['talos.controlplane.cluster.x-k8s.io'],
  },
  // Its hook has the same name as kubeadm's.
  K0sControlPlane: {
    controller: 'k0smotron',
    finalizers: ['k0s.controlplane.cluster.x-k8s.io'],
  },
  K0smotronControlPlane: {
    controller: 'k0smotron',
    finalizers: ['k0smotron.controlplane.cluster.x-k8s.io'],
    hosted: true,
  },
  KamajiControlPlane: {
    controller: 'the Kamaji control plane controller',
    finalizers: ['ecr.kamaji.clastix.io/finalizer'],
    hosted: true,
  },
};

/** The provider that put this finalizer on a control plane, or this hook on a Machine. */
export function controlPlaneProviderOf(
  object: KubeObject,
  name: string,
): ControlPlaneProvider | undefined {
  const value = object.metadata.annotations?.[name];
  return Object.entries(CONTROL_PLANES).find(([kind, { finalizers, hook }]) =>
    object.kind === 'Machine'
      ? hook?.name === name && (hook.value ?? value) === value
      : object.kind === kind && finalizers.includes(name),
  )?.[1];
}
