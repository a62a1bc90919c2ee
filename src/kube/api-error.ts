import { text, type Json } from '../core/json.ts';

/** An answer of the API server other than success. */
export class ApiError extends Error {
  readonly status: number;
  /** The `reason` of its Status, such as `NotFound`. Empty when something else answered, such as a proxy. */
  readonly reason: string;
  /** Its `Retry-After`, if it has one. */
  readonly retryAfterMs: number | undefined;

  constructor(status: number, body: Json, retryAfterMs?: number) {
    super(text(body.message) || `the API server answered ${status}`);
    this.status = status;
    this.reason = text(body.reason);
    this.retryAfterMs = retryAfterMs;
  }
}

export function hasStatus(error: unknown, ...statuses: readonly number[]): error is ApiError {
  return error instanceof ApiError && statuses.includes(error.status);
}

/** Whether a permission, a policy or a validation stands in the way, so that trying again at once will not help. */
export function isRefusal(error: unknown): error is ApiError {
  return hasStatus(error, 400, 403, 422);
}
