import assert from 'node:assert/strict';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { startCupel } from '../support/cupel.ts';

/** What the docs say of a merged folder, with no thought of SQL, deltas or fingerprints. */
class Model {
  files = new Map();
  loads = [];
  published = { rows: [], loads: [] };
  undo = undefined;
  #clock = 0;

  run(force) {
    if (force)
      for (const load of this.loads.filter(({ held }) => held)) Object.assign(load, { discarded: false, held: false });
    for (const [file, rows] of [...this.files].toSorted()) {
      const load =
        this.loads.find((known) => known.file === file && String(known.rows) === String(rows)) ??
        this.loads[this.loads.push({ id: this.loads.length + 1, file, rows }) - 1];
      if (!load.discarded && this.#current().every((other) => other !== load)) load.seen = ++this.#clock;
    }
    const loads = this.#current();
    if (String(loads.map(({ id }) => id)) === String(this.published.loads.map(({ id }) => id))) return 'unchanged';
    const rows = [...new Map(loads.flatMap((load) => load.rows))].toSorted();
    if (rows.some(([, value]) => value < 0)) return 'blocked';
    this.undo = this.published;
    this.published = { rows, loads };
    return 'published';
  }

  rollBack() {
    const undone = this.#current().filter((load) => this.published.loads.includes(load));
    for (const load of this.undo.loads) if (undone.some(({ file }) => file === load.file)) load.seen = ++this.#clock;
    for (const load of this.published.loads)
      if (!this.undo.loads.includes(load) && !load.discarded) Object.assign(load, { discarded: true, held: true });
    [this.published, this.undo] = [this.undo, undefined];
  }

  /** For each file, in the order in which files first came, its version that was seen last. */
  #current() {
    const standing = this.loads.filter((load) => !load.discarded && load.seen);
    return [...new Set(this.loads.map(({ file }) => file))].flatMap(
      (file) => standing.filter((load) => load.file === file).toSorted((a, b) => b.seen - a.seen)[0] ?? [],
    );
  }
}

it(
  'runs, edits, discards, restores and rollbacks end where a plain model of them does',
  { timeout: 180_000 },
  async () => {
    const cupel = await startCupel();
    await cupel.apply(`
    sources: { shop: { kind: files, path: ., streams: { a: { glob: "*.csv", mode: merge } } } }
    tables: { a: { from: shop, key: k, gates: { allow_empty: true }, rules: { negative: { when: v < 0, then: block } } } }
    models: { total: { sql: "SELECT coalesce(sum(v), 0)::int AS v FROM silver.a" } }`);
    const rows = fc.uniqueArray(fc.tuple(fc.integer({ min: 1, max: 3 }), fc.constantFrom(1, 2, 3, 4, 5, 6, 7, 8, -1)), {
      minLength: 1,
      selector: ([key]) => key,
    });
    const command = fc.oneof(
      {
        weight: 4,
        arbitrary: fc.record({ act: fc.constant('edit'), file: fc.constantFrom('a.csv', 'b.csv', 'c.csv'), rows }),
      },
      { weight: 4, arbitrary: fc.record({ act: fc.constant('run'), force: fc.constantFrom(false, false, true) }) },
      { weight: 2, arbitrary: fc.record({ act: fc.constantFrom('discard', 'restore'), back: fc.nat(3) }) },
      { weight: 2, arbitrary: fc.record({ act: fc.constant('rollback') }) },
    );
    const start = [
      { act: 'edit', file: 'a.csv', rows: [[1, 1]] },
      { act: 'run', force: false },
    ];
    const model = new Model();
    const seen = new Set();
    let publisher;

    for (const [index, step] of [
      ...start,
      ...fc.sample(command, { seed: Number(process.env.SEED ?? 5), numRuns: 110 }),
    ].entries()) {
      if (step.act === 'edit') {
        model.files.set(step.file, step.rows);
        cupel.write({ [step.file]: `k,v\n${step.rows.join('\n')}\n` });
        continue;
      }
      if (step.act === 'run') {
        const outcome = model.run(step.force);
        const run = await (outcome === 'blocked' ? cupel.blocks : cupel.succeeds)({ force: step.force });
        if (outcome === 'published') publisher = run.id;
        if (index < start.length) model.undo = undefined;
        seen.add(outcome);
      } else if (step.act === 'rollback') {
        const { response } = await cupel.client.POST('/v1/runs/{id}/rollback', {
          params: { path: { id: publisher }, query: { wait: true } },
        });
        assert.equal(response.status, model.undo ? 200 : 409, `step ${index}`);
        seen.add(`rollback ${response.status}`);
        if (model.undo) model.rollBack();
      } else {
        const load = model.loads.at(-1 - (step.back % model.loads.length));
        if (Boolean(load.discarded) !== (step.act === 'discard'))
          Object.assign(load, { discarded: !load.discarded, held: false });
        await cupel.client.POST(`/v1/loads/{id}/${step.act}`, { params: { path: { id: load.id } } });
      }
      expect(await cupel.rows('SELECT k, v FROM silver.a ORDER BY k'), `step ${index}`).toEqual(model.published.rows);
      expect(await cupel.value('SELECT v FROM gold.total')).toBe(
        model.published.rows.reduce((total, [, value]) => total + value, 0),
      );
    }
    expect([...seen].toSorted()).toEqual(['blocked', 'published', 'rollback 200', 'rollback 409', 'unchanged']);
  },
);
