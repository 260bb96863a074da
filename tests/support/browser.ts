import { chromium } from 'playwright-core';
import { findProgram } from './programs.ts';
import { afterTest } from './sandbox.ts';

const executablePath = findProgram('chromium', 'chromium-browser', 'google-chrome');
export const hasBrowser = executablePath !== undefined;

export async function launchBrowser(cleanup = afterTest) {
  const browser = await chromium.launch({
    executablePath,
    args: ['--disable-gpu', '--disable-quic', '--disable-background-networking'],
  });
  cleanup(() => browser.close());
  return browser;
}

export async function openPage(url: string) {
  const page = await (await launchBrowser()).newPage();
  await page.goto(url);
  return page;
}
