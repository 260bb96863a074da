import { cupel } from './process.ts';
import { sandbox } from './sandbox.ts';

/** A sandbox with these files, and the command line started in its folder. */
export async function terminal(files, options = {}) {
  const box = await sandbox(options);
  box.write(files);
  return { ...box, cupel: (...args) => cupel(args, { DATABASE_URL: box.url }, { cwd: box.folder }) };
}
