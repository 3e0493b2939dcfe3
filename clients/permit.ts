/** Asked just before a destructive call is sent. Only the gate gives one, and it lasts for a moment. */
export type Permit = () => boolean;

/** The call was not sent. */
export class PermitExpired extends Error {}
