// The two targets that leave production as it is. Each records only the run's own checks.
import { recordChecks } from '../../catalog/audit.ts';
import { ScratchStore } from '../../ingest/stores/scratch.ts';
import { transaction } from '../../postgres/connection.ts';
import { requireNoConflicts } from '../conflicts.ts';
import { copyToEnvironment } from '../engine/previews.ts';
import { requireFreeViews } from '../engine/write.ts';
import { publishToEnvironment } from '../environments.ts';
import { inPostgres } from '../release.ts';
import { describeDifferences } from './differences.ts';
import type { BuiltGroup, Target } from './target.ts';

const preview = {
  takesProposals: true,
  mayPrepare: false,
  honoursRollbacks: false,
  delivers: false,
  store: (...args) => new ScratchStore(...args),
  begin: () => Promise.resolve(),
  describe: describeDifferences,
  reject: keepChecks,
} satisfies Partial<Target>;

/** Publishes what differs from production to schemas of its own. */
export function environment(name: string): Target {
  return {
    ...preview,
    kind: 'environment',
    readsAllSources: false,
    keepsCandidates: true,
    prepare: ({ clusters, group, releases }) =>
      copyToEnvironment(
        clusters,
        name,
        group.nodes.map(({ id }) => id),
        releases,
      ),
    publish: (built) =>
      transaction(built.session, async () => {
        await publishToEnvironment(name, built);
        await keepChecks(built);
      }),
  };
}

/** Builds and checks as a run for the `real` target would, and publishes nothing. */
export function dryRun(real: Target): Target {
  return {
    ...real,
    ...preview,
    kind: 'dry_run',
    prepare: ({ releases }) => requireFreeViews(real.keepsCandidates ? [] : releases),
    async publish(built) {
      // Someone's own view can be in the way only of a table that is changed in place.
      if (!real.keepsCandidates) await requireNoConflicts(built.session, inPostgres(built.releases));
      await keepChecks(built);
    },
  };
}

async function keepChecks({ session, runId, checks }: BuiltGroup): Promise<undefined> {
  await recordChecks(session, runId, checks);
}
