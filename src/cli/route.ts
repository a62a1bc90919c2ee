/** How a user's command reaches the cluster: through kubectl where that can be done, else directly. */
import { errorMessage } from '../core/json.ts';
import { plain } from '../core/text.ts';
import { ApiError, hasStatus } from '../kube/client.ts';
import type { Connection, ConnectionOptions } from '../kube/connection.ts';
import { Credentials } from '../kube/credentials.ts';
import { isPiped, UnsupportedKubeconfig } from '../kube/kubeconfig.ts';
import { findKubectl, KubectlProxy } from '../kube/kubectl-proxy.ts';
import { UsageError } from './usage-error.ts';

export interface Route {
  readonly connection: Connection;
  /** One line on why a first request has failed, and what to do. */
  explain(error: unknown): string;
}

export async function openRoute(options: ConnectionOptions): Promise<Route> {
  // Node cannot connect to a Unix socket on Windows, and kubectl cannot listen on a named pipe.
  if (process.platform === 'win32')
    return directRoute(
      options,
      'if this works with kubectl, install kubectl and Restamp in WSL, and run Restamp there',
    );
  const kubectl = findKubectl();
  if (!kubectl) return directRoute(options, 'install kubectl on the PATH, and Restamp will connect through it');
  if (isPiped(options))
    return directRoute(options, 'save the kubeconfig as a file, and Restamp will connect through kubectl');
  try {
    const connection = await KubectlProxy.start(kubectl, options);
    return { connection, explain: (error) => unreachable(connection, error) };
  } catch (error) {
    // A pod has no kubeconfig, and a version manager's kubectl may not run. A direct connection may still work.
    return directRoute(options, `Restamp could not connect through kubectl (${errorMessage(error)})`);
  }
}

export function notify(message: string): void {
  process.stderr.write(`restamp: ${plain(message, 1000)}\n`);
}

/** `advice` is given wherever kubectl might have done better. */
function directRoute(options: ConnectionOptions, advice: string): Route {
  let connection: Credentials;
  try {
    connection = new Credentials(options);
  } catch (error) {
    throw error instanceof UnsupportedKubeconfig ? new UsageError(`${error.message}; ${advice}`) : error;
  }
  const { ignoredFields, otherRoute } = connection;
  if (ignoredFields.length > 0)
    notify(`warning: a direct connection ignores the kubeconfig's ${ignoredFields.join(' and ')}; ${advice}`);
  return {
    connection,
    explain(error) {
      const message = unreachable(connection, error);
      if (error instanceof UnsupportedKubeconfig) return `${message}; ${advice}`;
      return otherRoute && !(error instanceof ApiError) ? `${message}; ${otherRoute}; ${advice}` : message;
    },
  };
}

function unreachable({ context }: Connection, error: unknown): string {
  const { origin } = context.server;
  return hasStatus(error, 401)
    ? `the cluster at ${origin} refused your credentials; log in again`
    : `cannot reach the cluster at ${origin}: ${errorMessage(error)}`;
}
