/** The current time, as the record and Kubernetes write it. */
export const timestamp = (): string => new Date().toISOString();

/** Milliseconds since a timestamp. NaN if there is none, which fails every comparison. */
export const ageOf = (time: string | null | undefined): number =>
  Date.now() - Date.parse(time ?? '');
