import { once } from 'node:events';
import { createServer } from 'node:http';
import type { ControlPlane } from '../../../scripts/control-plane/control-plane.ts';

/** The control plane belongs to vitest's main process, so a test asks for `/backUp` and `/restore` over loopback. */
export async function serveBackups(controlPlane: ControlPlane) {
  const server = createServer(({ url }, response) => {
    const work = url === '/restore' ? controlPlane.restore() : controlPlane.backUp();
    work.then(
      () => response.end(),
      (error) => response.writeHead(500).end(error.message),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return { url: `http://127.0.0.1:${server.address().port}`, close: () => server.close().closeAllConnections() };
}
