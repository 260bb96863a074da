import fc from 'fast-check';
import { beforeAll, expect, it } from 'vitest';
import { type Cupel, startCupel } from '../support/cupel.ts';
import { afterFile } from '../support/sandbox.ts';
import { Base, DAY, type Table } from './stand-in/base.ts';
import type { Fault } from './stand-in/server.ts';
import { airtable, computed, defineSource, fill } from './support.ts';

const cleanup = afterFile();
let cupel: Cupel;
beforeAll(async () => void (cupel = await startCupel({ cleanup })));

const FAULTS: Fault[] = ['burst', 'truncated', 'dropped', 'gateway', 'unavailable', 'hollow', 'dead_iterator'];

/** Two linked tables, and what can happen to them. Each action takes a number from which it makes its choices. */
function world(seed: number) {
  const base = new Base(seed);
  const orders = base.addTable('Orders', {
    Note: 'singleLineText',
    Paid: 'checkbox',
    Sum: computed('formula', 'number'),
  });
  const goods = base.addTable('Goods', { Name: 'singleLineText', Size: 'number' });
  base.link(orders, 'Items', goods, 'Orders');
  const [note, paid, sum, items] = orders.fields.map(({ id }) => id);
  const [, size, inverse] = goods.fields.map(({ id }) => id);
  // Few records are touched, so that actions meet. The rest make each table too large to be simply read again.
  const pick = (table: Table, n: number) => [...table.records.keys()].at(-1 - (n % 4))!;
  const some = (table: Table, n: number) => [...new Set([pick(table, n), pick(table, n >> 2)])];
  const either = (n: number) => (n & 16 ? orders : goods);
  const trash: [Table, string][] = [];
  fill(base, goods, 130, (n) => ({ Size: n }));
  fill(base, orders, 130, (n) => ({ Note: `n${n}`, Paid: true, Sum: n, Items: some(goods, n) }));

  const actions = {
    edit: (n) => base.update(orders, pick(orders, n), { [note]: `e${n}`, [paid]: n % 3 > 0 }),
    clear: (n) => base.update(orders, pick(orders, n), { [[note, paid, items][n % 3]]: null }),
    create: (n) => base.create(either(n)),
    delete(n) {
      trash.push([either(n), pick(either(n), n)]);
      base.delete(...trash.at(-1)!);
    },
    restore: () => trash.splice(-1).forEach(([table, id]) => base.create(table, {}, id)),
    link: (n) => base.update(orders, pick(orders, n >> 4), { [items]: some(goods, n) }),
    linkBack: (n) => base.update(goods, pick(goods, n >> 4), { [inverse]: some(orders, n) }),
    recompute: (n) => base.recompute(orders, pick(orders, n), sum, [n, { specialValue: 'NaN' }, null][n % 3]),
    renameField: (n) => base.changeField(orders, [note, paid, items][n % 3], { name: `Tên ${n}` }),
    renameTable: (n) => void (either(n).name = `Bảng ${n}`),
    addField: (n) => base.addField(goods, { name: `New ${n}`, ...computed('formula', 'number', () => n) }),
    retype: () =>
      base.field(goods, size).type === 'number'
        ? base.changeField(goods, size, { type: 'singleLineText' }, String)
        : base.changeField(goods, size, { type: 'number' }, (cell) => cell / 2),
    breakHooks: () => base.breakHooks(),
  };
  return { base, actions };
}

const COMMON = ['edit', 'clear', 'create', 'delete', 'restore', 'link', 'linkBack', 'recompute', 'renameField'];
const action = fc.tuple(
  fc.constantFrom(...COMMON, ...COMMON, 'renameTable', 'addField', 'retype', 'breakHooks'),
  fc.nat(255),
);
const round = fc.record({
  before: fc.array(action, { minLength: 3, maxLength: 8 }),
  /** One for each call of the sync: nothing, a fault, or someone working in the base meanwhile. */
  during: fc.array(
    fc.oneof(fc.constant(undefined), fc.constantFrom(...FAULTS), fc.tuple(fc.constantFrom(...COMMON), fc.nat(255))),
    {
      maxLength: 6,
    },
  ),
});

it.each([
  ['a webhook', true],
  ['modified times', false],
])(
  'ends where a fresh full sync does, with %s',
  async (_way, hasWebhook) => {
    let worlds = 0;
    const property = fc.asyncProperty(
      fc.nat(),
      fc.array(round, { minLength: 3, maxLength: 3 }),
      async (seed, rounds) => {
        const { base, actions } = world(seed);
        const { server, spec, sync, contents } = await airtable(cupel, {}, base);
        if (!hasWebhook) server.scopes.delete('webhook:manage');
        await sync();
        // Deletions, formulas, a retype that is undone and perhaps a link's other side leave no modified time.
        // Every other world has such changes, and only there may the full pass help.
        const needsFullPass = !hasWebhook && worlds++ % 2 === 1;
        base.inverseEditsModify = !needsFullPass;
        const act = ([name, n]: [string, number]) => {
          if (hasWebhook || needsFullPass || !['delete', 'recompute', 'retype'].includes(name)) actions[name](n);
        };
        for (const [index, { before, during }] of rounds.entries()) {
          before.forEach(act);
          const script = [...during];
          server.onCall = ({ query }) => {
            const event = script.shift();
            if (Array.isArray(event)) return act(event);
            return event === 'dead_iterator' && !query.has('offset') ? undefined : event;
          };
          await sync();
          base.advance(index * 3_600_000);
        }
        server.onCall = undefined;
        if (needsFullPass) base.advance(DAY);
        await sync();
        const fresh = await defineSource(cupel, { ...spec, changes: 'full' });
        await fresh.sync();
        expect(await contents()).toEqual(await fresh.contents());
      },
    );
    await fc.assert(property, {
      seed: 20_250_601,
      numRuns: Number(process.env.PROPERTY_RUNS ?? 4),
      endOnFailure: true,
    });
  },
  900_000,
);
