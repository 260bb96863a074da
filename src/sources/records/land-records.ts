import { createHash } from 'node:crypto';
import type { Identity } from '../file-handling/store.ts';
import { land, type Arrival, type Landed } from '../../warehouse/bronze/land.ts';
import { type LoadState, loadStates } from '../../warehouse/bronze/loads.ts';
import type { Reader } from '../../warehouse/bronze/row-encoder.ts';
import type { Extraction, SourceContext } from '../source.ts';

export interface RecordLoad extends Pick<Arrival, 'stream' | 'file' | 'interval' | 'onProgress'> {
  read: Reader;
  /** The loads that it may turn out to repeat. By default, those of its name. */
  earlier?: LoadState[];
}

class AlreadyLoaded extends Error {
  readonly id: number;

  constructor(id: number) {
    super('This content is already loaded.');
    this.id = id;
  }
}

/**
 * Lands records that can be identified only by reading them. If an earlier load of the same name had the very same
 * rows, nothing is stored, and that load's id comes back without counts. Either id then goes to `settleLoads`.
 */
export async function landRecords(
  { database, source }: SourceContext,
  { runId, signal }: Extraction,
  load: RecordLoad,
): Promise<Landed | { id: number }> {
  const earlier =
    load.earlier ?? (await loadStates(database.pool, source.name, { stream: load.stream.name, file: load.file }));
  let identity: Identity = { sha256: '', bytes: 0 };
  const read: Reader = async function* identified(encoder) {
    const hash = createHash('sha256');
    encoder.onCells = (bytes) => {
      hash.update(bytes);
      identity.bytes += bytes.length;
    };
    for await (const batch of load.read(encoder)) {
      if (batch.rejects.length > 0) hash.update(JSON.stringify(batch.rejects));
      yield batch;
    }
    identity = { ...identity, sha256: hash.update(JSON.stringify(encoder.fields)).digest('hex') };
    const same = earlier.findLast(({ sha256 }) => sha256 === identity.sha256);
    if (same) throw new AlreadyLoaded(same.id);
  };
  try {
    return await database.transfer(
      (session) => land(database, session, { ...load, settings: '', runId, read, identify: () => identity }),
      signal,
    );
  } catch (error) {
    if (error instanceof AlreadyLoaded) return { id: error.id };
    throw error;
  }
}
