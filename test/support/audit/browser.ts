import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { chromium } from 'playwright-core';

const NAMES = ['chromium', 'chromium-browser', 'google-chrome', 'google-chrome-stable'];
const OFFLINE = ['--disable-background-networking', '--disable-component-update', '--disable-sync', '--disable-quic'];

function findChromium() {
  const onPath = (process.env.PATH ?? '').split(delimiter).flatMap((folder) => NAMES.map((name) => join(folder, name)));
  const found = process.env.RESTAMP_CHROMIUM || onPath.find((file) => existsSync(file));
  if (found) return found;
  throw new Error(
    'The audit page is tested in Chromium, and none is on PATH. Install it (Debian: apt install chromium), ' +
      "or set RESTAMP_CHROMIUM to Chromium's or Chrome's executable.",
  );
}

export function launchBrowser() {
  return chromium.launch({ executablePath: findChromium(), args: ['--disable-gpu', ...OFFLINE] });
}
