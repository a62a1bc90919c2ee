import type { Agent, IncomingMessage } from 'node:http';
import type { StringMap } from '../core/json.ts';

export interface ConnectionOptions {
  readonly kubeconfig?: string | undefined;
  readonly context?: string | undefined;
}

/** What a kubeconfig's context selects. */
export interface Context {
  /** The kubeconfig's name for the cluster. A pod's service account has none. */
  readonly cluster?: string;
  readonly server: URL;
  readonly namespace: string;
  /** The command of the user's `exec` credential plugin. */
  readonly plugin: string | undefined;
}

export interface Session {
  /** Where requests go: the API server, or a stand-in address that `agent` leads there. */
  readonly url: URL;
  readonly agent: Agent;
  readonly headers: StringMap;
}

/** A way to one API server: `Credentials` connects directly, and `KubectlProxy` through kubectl. */
export interface Connection {
  readonly context: Context;
  session(): Promise<Session>;
  /** Calls `expire` once the API server has had `ms` to answer. Returns a function that cancels this. */
  limit(ms: number, expire: () => void): () => void;
  /** The error that an answer stands for, if it came from the connection itself and not from the API server. */
  failure?(response: IncomingMessage, body: string): Promise<Error | undefined>;
  /** Called after a 401, before the request is tried once more. */
  rejected?(): void;
  /** Called after a timeout, since idle connections may be dead too. */
  dropIdleConnections?(): void;
  close(): void;
}
