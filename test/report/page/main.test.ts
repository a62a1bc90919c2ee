import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { configMap, cronJob, deployment, envFrom, secret, volume } from '../../cluster/support/builders.ts';
import { launchBrowser } from '../../support/audit/browser.ts';
import { runAudit } from '../../support/audit/program.ts';
import { serveObjects } from '../../support/audit/stand-in.ts';

const SHOP = [
  configMap('common', { a: '1' }),
  secret('db', { password: 'hunter2' }),
  deployment({ name: 'web', uses: [envFrom('configmap/common'), envFrom('secret/db')] }),
  deployment({ name: 'cart', uses: [envFrom('configmap/common'), envFrom('configmap/gone')] }),
  deployment({ name: 'legacy', uses: [envFrom('secret/db')], settings: { mode: 'warn', suppress: 'frozen-env' } }),
  deployment({ name: 'docs', metadata: { namespace: 'site' }, uses: [volume('configmap/pages', { optional: true })] }),
  cronJob({ uses: [envFrom('configmap/common')] }),
];

let browser;
beforeAll(async () => {
  browser = await launchBrowser();
}, 60_000);
afterAll(() => browser?.close());

/** Opens the audit of these objects from a file, as its reader does. */
async function open(objects, options = {}) {
  const api = await serveObjects(objects);
  const { stdout, stderr } = await runAudit(api.kubeconfig, '-A', '-o', 'html');
  expect(stderr).toBe('');
  const file = join(api.dir, 'audit.html');
  await writeFile(file, stdout);
  const page = await browser.newPage(options);
  onTestFinished(() => page.close());
  const [requests, errors] = [[], []];
  page.on('request', (request) => requests.push(request.url()));
  page.on('pageerror', (error) => errors.push(error.message));
  page.on('console', (message) => errors.push(message.text()));
  await page.goto(pathToFileURL(file).href);
  const names = (column) => page.locator(`.node.${column} .name`).allTextContents();
  return { page, requests, errors, names, html: stdout };
}

test('the page sums up the audit, loads nothing and holds no value', async () => {
  const { page, requests, errors, html } = await open(SHOP);
  expect(await page.locator('.tile').allTextContents()).toEqual([
    '5 Workloads',
    '3 Roll on change',
    '0 Stale',
    '0 Unknown',
    '1 Warnings',
    '0 Notes',
    '1 Suppressed',
    '1 Opted out',
  ]);
  expect({ requests, errors }).toEqual({ requests: [page.url()], errors: [] });
  expect(html).not.toMatch(new RegExp(`hunter2|${btoa('hunter2')}`));
});

test('each line of the map runs from a source to a workload that uses it', async () => {
  const { page } = await open(SHOP);
  const lines = await page.locator('.group path').evaluateAll((paths) =>
    paths.map((path) => {
      const nameAt = (length, shift) => {
        path.scrollIntoView({ block: 'center' });
        const { x, y } = path.getPointAtLength(length).matrixTransform(path.getScreenCTM());
        return document
          .elementFromPoint(x + shift, y)
          .closest('.node')
          .querySelector('.name').textContent;
      };
      return `${nameAt(0, -4)} > ${nameAt(path.getTotalLength(), 4)}: ${path.classList[0]}`;
    }),
  );
  expect(lines.toSorted()).toEqual([
    'common > cart: rolls',
    'common > cron: passive',
    'common > web: rolls',
    'db > legacy: nothing',
    'db > web: rolls',
    'gone > cart: broken',
    'pages > docs: rolls',
  ]);
});

test('filters narrow the map and the tables', async () => {
  const { page, names } = await open(SHOP);
  await page.getByLabel('Search').fill('SECRET/db');
  expect(await names('workload')).toEqual(['legacy', 'web']);
  await page.getByLabel('Show').selectOption('Opted out');
  expect(await names('workload')).toEqual(['legacy']);
  await page.getByLabel('Namespace').selectOption('site');
  expect(await page.locator('#results').textContent()).toBe('Nothing to show.');
  await page.getByRole('button', { name: 'Clear filters' }).click();
  expect(await names('workload')).toHaveLength(5);
  await page.getByRole('button', { name: '1 Suppressed' }).click();
  expect(await page.locator('tbody tr').allTextContents()).toEqual([
    expect.stringMatching(/deployment\/legacy.*suppressed.*frozen-env.*secret\/db/),
  ]);
  await page.getByRole('button', { name: 'missing-source' }).click();
  expect(await page.locator('tbody tr').allTextContents()).toEqual([expect.stringContaining('configmap/gone')]);
});

test('the keyboard alone follows a source to its workloads, and opens one', async () => {
  const { page, names } = await open(SHOP);
  const tabTo = async (title) => {
    for (let presses = 0; presses < 50; presses++) {
      await page.keyboard.press('Tab');
      if (await page.evaluate((start) => document.activeElement.title.startsWith(start), title)) return;
    }
    throw new Error(`Tab never reached ${title}`);
  };
  await tabTo('secret/db feeds 2 workloads');
  expect(await page.locator('path.lit').count()).toBe(2);
  await page.keyboard.press('Enter');
  expect([await names('source'), await names('workload')]).toEqual([['db'], ['legacy', 'web']]);
  await tabTo('deployment/legacy');
  await page.keyboard.press('Enter');
  expect(await page.getByRole('dialog', { name: 'deployment/legacy' }).textContent()).toContain('the mode is warn');
  await page.keyboard.press('Escape');
  expect(await page.locator(':focus .name').textContent()).toBe('legacy');
});

test.for(['</script><img src=x>', '<!--<script>', '"><b id="x">&amp;', '$& ${name}'])(
  'a ConfigMap named %s is shown as that text',
  async (name) => {
    const { page, names, errors, requests } = await open([deployment({ uses: [volume(`configmap/${name}`)] })]);
    expect(await names('source')).toEqual([name]);
    await page.locator('.node.workload').click();
    expect(await page.getByRole('dialog').textContent()).toContain(`configmap/${name}: not found`);
    expect(await page.locator('img, #x').count()).toBe(0);
    expect({ requests, errors }).toEqual({ requests: [page.url()], errors: [] });
  },
);

test("the page's policy refuses any script but its own", async () => {
  const { page, html } = await open(SHOP);
  await page.goto('about:blank');
  await page.setContent(html.replace('</body>', '<script>document.title = "changed"</script></body>'));
  expect([await page.title(), await page.locator('h1').count()]).toEqual(['Restamp audit', 1]);
});

test.for([
  ['light', 'rgb(245, 246, 248)'],
  ['dark', 'rgb(16, 20, 27)'],
])('the page follows a %s colour scheme, and fits a phone', async ([colorScheme, background]) => {
  const { page } = await open(SHOP, { colorScheme, viewport: { width: 390, height: 800 } });
  const measure = (root) => [getComputedStyle(root).backgroundColor, root.scrollWidth];
  expect(await page.locator('html').evaluate(measure)).toEqual([background, 390]);
});

test('thousands of workloads are drawn a page at a time, and any of them can be found', async () => {
  const many = Array.from({ length: 3000 }, (_, index) =>
    deployment({ name: `app-${index}`, uses: [envFrom('configmap/common'), envFrom(`configmap/own-${index}`)] }),
  );
  const { page, names } = await open([configMap('common', {}), ...many]);
  expect(await page.getByRole('status').textContent()).toBe('1-40 of 3,000 workloads with sources');
  expect(await page.locator('*').count()).toBeLessThan(1000);
  expect(await page.locator('.node.source', { hasText: 'common' }).textContent()).toContain('feeds 3,000');
  const first = await names('workload');
  await page.getByRole('button', { name: 'Next' }).click();
  expect(new Set([...first, ...(await names('workload'))]).size).toBe(80);
  await page.getByLabel('Search').fill('own-2999');
  expect(await names('workload')).toEqual(['app-2999']);
});

test('a workload with many sources shows the troubled ones, and counts the rest', async () => {
  const boards = Array.from({ length: 30 }, (_, index) => configMap(`board-${index}`, {}));
  const uses = [...boards.map(({ metadata }) => metadata.name), 'gone'].map((name) => volume(`configmap/${name}`));
  const { page, names } = await open([...boards, deployment({ uses })]);
  expect(await names('source')).toContain('gone');
  await page.getByRole('button', { name: '23 more sources' }).click();
  expect(
    await page
      .getByRole('dialog')
      .getByRole('cell', { name: /^configmap\/board-/ })
      .count(),
  ).toBe(30);
});
