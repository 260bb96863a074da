import { defaultTableName } from '../definitions/silver-nodes.ts';
import { bindNames } from '../sql/name-registry.ts';
import type { LoadColumn } from '../warehouse/bronze/loads.ts';
import { profileBatch } from '../warehouse/bronze/profile-batch.ts';
import { type Field, type Reader, RowEncoder } from '../warehouse/bronze/row-encoder.ts';
import { columnScope } from '../warehouse/bronze/streams.ts';
import { emptyProfile, inferType } from '../warehouse/values/profile.ts';
import type { SourceContext, StreamPreview } from './source.ts';

const SAMPLE_ROWS = 20_000;

/** The names and types that a stream's first rows suggest. No row is stored. */
export async function previewStream(context: SourceContext, stream: string, read: Reader): Promise<StreamPreview> {
  const stored = await context.database.catalog.name.findMany({
    where: { scope: columnScope({ source: context.source.name, name: stream }) },
  });
  const columns = new Map<string, LoadColumn>();
  let fields: Field[] | undefined;
  let current: LoadColumn[] = [];
  let rows = 0;
  for await (const batch of read(new RowEncoder(0))) {
    if (batch.fields !== fields) {
      fields = batch.fields;
      current = bindNames(fields, stored).names.map(
        (name, index) =>
          columns.get(name) ?? {
            name,
            label: batch.fields[index]!.label,
            type: batch.fields[index]!.type,
            ...emptyProfile(),
          },
      );
      for (const column of current) columns.set(column.name, column);
    }
    profileBatch(batch, current);
    rows += batch.count + batch.rejects.length;
    if (rows >= SAMPLE_ROWS) break;
  }
  return describeStream(context, stream, [...columns.values()]);
}

export function describeStream({ source }: SourceContext, stream: string, columns: LoadColumn[]): StreamPreview {
  return {
    name: stream,
    table: `silver.${defaultTableName(source, stream)}`,
    columns: columns.map((column) => ({ name: column.name, label: column.label, type: inferType([column]) ?? 'text' })),
  };
}
