// Against a real SeaweedFS. s3-replies.test.ts has what that store cannot be made to say.
import { randomBytes } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { CompleteMultipartUploadCommand, CreateMultipartUploadCommand, UploadPartCommand } from '@aws-sdk/client-s3';
import { zipSync } from 'fflate';
import { beforeAll, describe, expect, it } from 'vitest';
import { type Cupel, startCupel, stepOf } from '../support/cupel.ts';
import { afterFile, afterTest, csv, uniqueName } from '../support/sandbox.ts';
import { hasSeaweedfs, keysOf, startSeaweedfs, startWatch } from '../support/seaweedfs.ts';
import { commandsOn, defineSource } from '../support/sources.ts';
import { workbook } from '../support/workbook.ts';

type Objects = Record<string, string | Buffer | null>;

const ALL = { streams: { all: { glob: '**/*.csv', mode: 'append' } } };
const one = (id: number) => `id\n${id}\n`;
const large = (mark: string) => csv('id,mark,text', 4000, (id) => `${id},${mark},x${randomBytes(200).toString('hex')}`);
const zip = (files: Record<string, string | Buffer>) =>
  Buffer.from(zipSync(Object.fromEntries(Object.entries(files).map(([name, text]) => [name, Buffer.from(text)]))));

describe.skipIf(!hasSeaweedfs)('an s3 source', () => {
  const cleanup = afterFile();
  let store: Awaited<ReturnType<typeof startSeaweedfs>>;
  let cupel: Cupel;
  beforeAll(async () => void ([store, cupel] = await Promise.all([startSeaweedfs(cleanup), startCupel({ cleanup })])));

  /** A source on a folder of its own. */
  async function folderWith(objects: Objects, settings: object = ALL) {
    const folder = uniqueName('folder');
    const write = (some: Objects) =>
      store.write(Object.fromEntries(Object.entries(some).map(([key, body]) => [`${folder}/${key}`, body])));
    await write(objects);
    const watch = await startWatch(afterTest, store.port);
    const specWith = (more: object) =>
      JSON.stringify({ ...store.spec, endpoint: watch.endpoint, path: folder, ...settings, ...more });
    const source = await defineSource(cupel, specWith({}), 'all');
    return {
      ...source,
      ...watch,
      folder,
      write,
      set: (more: object) => source.redefine(specWith(more)),
      ids: async () => (await source.rows('id::int')).flat(),
      downloads: () => watch.downloads().map((key) => key.slice(folder.length + 1)),
    };
  }

  it('reads every format, and downloads nothing that is unchanged', async () => {
    const sheet = (id: number) => [['id'], [id]];
    const source = await folderWith(
      {
        'plain.csv': one(1),
        'packed.csv.gz': gzipSync(one(2)),
        'lines.jsonl': '{"id":3}\n',
        'single.xlsx': workbook({ a: sheet(4) }),
        'book.xlsx': workbook({ a: sheet(5), b: sheet(6) }),
        'bundle.zip': zip({ 'a.csv': one(7), 'inner.xlsx': workbook({ a: sheet(8), b: sheet(9) }) }),
        'lake/year=2026/part-0.csv': one(10),
        'photo.png': 'not data',
      },
      {},
    );
    const tables = 'plain packed lines single book_a book_b bundle_a bundle_inner_a bundle_inner_b lake'.split(' ');
    const ids = () =>
      Promise.all(tables.map((table) => cupel.value(`SELECT id::int FROM silver.${source.name}_${table}`)));
    await source.succeeds();
    expect(await ids()).toEqual([1, 2, 3, 4, 5, 6, 7, 8, 9, 10]);
    expect(source.downloads()).not.toContain('photo.png');

    await source.succeeds();
    await source.succeeds({ dry_run: true });
    expect(source.downloads()).toEqual([]);

    await source.write({ 'plain.csv': one(0), 'book.xlsx': workbook({ a: sheet(5), b: sheet(60) }) });
    await source.succeeds();
    expect(source.downloads()).toEqual(['book.xlsx', 'plain.csv']);

    // Other settings need the bytes again, though nothing has changed in the bucket.
    await source.set({ encoding: 'windows-1252' });
    await source.succeeds();
    expect(source.downloads().filter((key) => key.startsWith('b'))).toEqual(['book.xlsx', 'bundle.zip']);
    expect(await ids()).toEqual([0, 2, 3, 4, 5, 60, 7, 8, 9, 10]);
  });

  it('loads an object once, though it is uploaded again or moved', async () => {
    const source = await folderWith({ 'inbox/a.csv': one(1), 'inbox/b.csv': one(2) });
    await source.succeeds();
    expect(source.downloads()).toEqual(['inbox/a.csv', 'inbox/b.csv']);
    await source.write({ 'inbox/a.csv': one(1), 'inbox/b.csv': null, 'done/b.csv': one(2) });
    await source.succeeds();
    expect(await source.loads()).toEqual([
      ['done/b.csv', 'current'],
      ['inbox/a.csv', 'current'],
    ]);
    source.downloads();
    await source.succeeds();
    expect(source.downloads()).toEqual([]);

    const remembered = () =>
      cupel.value('SELECT count(*)::int FROM cupel.file_versions WHERE source = $1', [source.name]);
    expect(await remembered()).toBe(2);
    await cupel.apply('sources: {}', source.name);
    expect(await remembered()).toBe(0);
  });

  it('follows a listing over its pages', async () => {
    const fillers = Array.from({ length: 1005 }, (_key, index) => [`m/${index} +.png`, '']);
    const source = await folderWith({ 'a.csv': one(1), ...Object.fromEntries(fillers), 'z.csv': one(2) });
    await source.succeeds();
    expect(await source.ids()).toEqual([1, 2]);
    expect(source.requests.filter(({ url }) => url.searchParams.has('continuation-token'))).toHaveLength(1);
  });

  it('reads odd keys, and leaves out folder markers and hidden files', async () => {
    const keys = [
      'a b.csv',
      'a+b.csv',
      'a%20b.csv',
      'đơn hàng/日本語 🧾.csv',
      'x&y=<1>?#.csv',
      "it's (1)*.csv",
      ' lead.csv',
      'a..b/c.csv',
    ];
    const source = await folderWith(
      {
        ...Object.fromEntries(keys.map((key, index) => [key, one(index + 1)])),
        'empty/': '',
        old_$folder$: '',
        '.hidden.csv': one(0),
        '_temporary/0/part.csv': one(0),
        'next.csv.part': one(0),
      },
      { streams: { all: { glob: '**', mode: 'append' } } },
    );
    await source.succeeds();
    expect(await source.ids()).toEqual(keys.map((_key, index) => index + 1));
    expect((await source.loads()).map(([file]) => file).toSorted()).toEqual(keys.toSorted());
  });

  it('takes `path` for a folder or an object, never for the start of a name', async () => {
    const source = await folderWith({
      'a b/x.csv': one(1),
      'a b-old/x.csv': one(2),
      'y.csv': one(3),
      'y.csv.csv': one(4),
    });
    const filesAt = async (path: string) => {
      await source.set({ path });
      return (await source.inspect('discover')).data.streams[0].files;
    };
    for (const path of [`${source.folder}/a b`, `/${source.folder}/a b/`])
      expect(await filesAt(path)).toEqual(['x.csv']);
    expect(await filesAt(`${source.folder}/y.csv`)).toEqual(['y.csv']);
    await source.succeeds();
    expect(await source.ids()).toEqual([3]);
  });

  it('reads an object that was uploaded in parts, and not before it is complete', async () => {
    const source = await folderWith({ 'a.csv': one(1) });
    const object = { Bucket: store.spec.bucket, Key: `${source.folder}/b.csv` };
    const upload = {
      ...object,
      UploadId: (await store.client.send(new CreateMultipartUploadCommand(object))).UploadId,
    };
    const { ETag } = await store.client.send(new UploadPartCommand({ ...upload, PartNumber: 1, Body: one(2) }));
    await source.succeeds();
    expect(await source.ids()).toEqual([1]);
    await store.client.send(
      new CompleteMultipartUploadCommand({ ...upload, MultipartUpload: { Parts: [{ ETag, PartNumber: 1 }] } }),
    );
    await source.succeeds();
    expect(await source.ids()).toEqual([1, 2]);
  });

  it('goes on where a download was cut off', async () => {
    const source = await folderWith({ 'a.csv': large('old') });
    let cuts = 0;
    source.hooks.midway = ({ key }) => key && cuts++ < 5 && 'cut';
    await source.succeeds();
    expect(await source.rows('count(DISTINCT id)::int, min(length(text)), max(length(text))')).toEqual([
      [4000, 401, 401],
    ]);
    expect(source.requests.filter(({ range }) => range)).toHaveLength(5);
  });

  it.each([
    ['after it was listed', 'before', undefined],
    ['during its download', 'midway', undefined],
    ['before its download goes on', 'midway', 'cut'],
  ] as const)('lands nothing of an object that changes %s, and reads it anew', async (_when, hook, then) => {
    const source = await folderWith({ 'a.csv': large('old') });
    source.hooks[hook] = async ({ key }) => {
      if (!key) return undefined;
      source.hooks[hook] = undefined;
      await source.write({ 'a.csv': large('new') });
      return then;
    };
    await source.succeeds();
    expect(await source.rows('DISTINCT mark')).toEqual([['new']]);
    expect(await source.loads()).toEqual([['a.csv', 'current']]);
  });

  it('says so if an object keeps changing, keeps what is published, and fetches the others once', async () => {
    const source = await folderWith({ 'a.csv': one(1) });
    await source.succeeds();
    await source.write({ 'b.csv': one(2), 'c.csv': one(3) });
    let id = 10;
    source.hooks.before = ({ key }) => key.endsWith('c.csv') && source.write({ 'c.csv': one(++id) });
    expect((await source.fails()).error).toMatchObject({
      code: 'file_changed',
      message: expect.stringContaining(`s3://exports/${source.folder}/c.csv changed while it was being read.`),
    });
    expect(await source.ids()).toEqual([1]);
    source.hooks.before = undefined;
    await source.succeeds();
    expect(await source.ids()).toEqual([1, 2, id]);
    expect(source.downloads().filter((key) => key !== 'c.csv')).toEqual(['a.csv', 'b.csv']);
  });

  it('fails on a revoked right, and then takes what came meanwhile', async () => {
    const source = await folderWith({ 'a.csv': one(1) });
    await source.succeeds();
    await source.write({ 'b.csv': one(2) });
    await source.set(keysOf('lister'));
    expect((await source.fails()).error.message).toMatch(/b\.csv.* need the right s3:GetObject/);
    expect(await source.ids()).toEqual([1]);
    await source.set({});
    await source.succeeds();
    expect(await source.ids()).toEqual([1, 2]);
  });

  it('does not empty a table whose objects have all gone', async () => {
    const source = await folderWith({ 'all.csv': one(1) }, {});
    await source.succeeds();
    await source.write({ 'all.csv': null });
    await source.blocks();
    expect(await source.ids()).toEqual([1]);
  });

  it('waits for its marker, and leaves an object that changes within quiet_for', async () => {
    const source = await folderWith(
      { 'a.csv': one(1), 'b.csv': one(2) },
      { ...ALL, marker: '_SUCCESS', quiet_for: '3s' },
    );
    let listings = 0;
    source.hooks.before = async ({ url }) => {
      const prefix = url.searchParams.get('prefix');
      if (source.requests.length === 2) await source.write({ _SUCCESS: '' });
      if (prefix?.endsWith('/') && ++listings <= 2) await source.write({ 'b.csv': one(2 + listings) });
    };
    const run = await source.succeeds();
    expect(source.requests.slice(0, 3).map(({ url }) => url.searchParams.get('prefix'))).toEqual(
      ['_SUCCESS', '_SUCCESS', ''].map((key) => `${source.folder}/${key}`),
    );
    expect(stepOf(run, `source.${source.name}`).message).toBe('Left alone, as still being written: b.csv');
    expect(await source.ids()).toEqual([1]);
  });

  it('is tried by `cupel doctor`', async () => {
    const { folder } = await folderWith({ 'a.csv': one(1) });
    const doctor = async (more = {}) => (await commandsOn({ ...store.spec, path: folder, ...more }))('doctor');
    expect(await doctor()).toEqual([0, expect.stringContaining('has 1 file in 1 stream')]);
    const [code, output] = await doctor(keysOf('lister'));
    expect([code, output]).toEqual([1, expect.stringContaining('s3:GetObject')]);
    expect(output).not.toContain('MARKER');
  });

  it('says what `test` reached, or what is wrong', async () => {
    const source = await folderWith({ 'a.csv': one(1) });
    const answerTo = async (settings: object) => {
      await source.set(settings);
      const { data, error } = await source.inspect('test');
      return data?.message ?? `${error.code}: ${error.detail}`;
    };
    const anyone = { credentials: 'none', access_key_id: undefined, secret_access_key: undefined };
    await store.write({ 'a.csv': one(1) }, 'public');
    expect(await answerTo({})).toBe(`s3://exports/${source.folder} has 1 file in 1 stream.`);
    expect(await answerTo({ ...anyone, bucket: 'public', path: undefined })).toBe(
      's3://public/ has 1 file in 1 stream.',
    );
    for (const [settings, answer] of [
      [{ secret_access_key: 'MARKER-wrong' }, /^source_refused: .*SignatureDoesNotMatch.* Check access_key_id/],
      [{ access_key_id: 'MARKER-unknown' }, /^source_refused: .*InvalidAccessKeyId.* Check access_key_id/],
      [keysOf('lister'), /^source_refused: Cannot read .*a\.csv.* need the right s3:GetObject/],
      [anyone, /^source_refused: Cannot list .* need the right s3:ListBucket/],
      [{ bucket: 'missing' }, /^path_not_found: .* no such bucket/],
      [{ path: 'missing' }, /^path_not_found: No file in s3:\/\/exports\/missing matches/],
    ] as const) {
      const said = await answerTo(settings);
      expect(said).toMatch(answer);
      expect(said).not.toContain('MARKER');
    }
  });
});
