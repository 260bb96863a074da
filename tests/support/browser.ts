import { chromium } from 'playwright-core';
import { findProgram } from './programs.ts';
import { afterTest } from './sandbox.ts';

const executablePath = findProgram('chromium', 'chromium-browser', 'google-chrome');
export const hasBrowser = executablePath !== undefined;

export async function openPage(url: string) {
  const browser = await chromium.launch({
    executablePath,
    args: ['--disable-gpu', '--disable-quic', '--disable-background-networking'],
  });
  afterTest(() => browser.close());
  const page = await browser.newPage();
  await page.goto(url);
  return page;
}
