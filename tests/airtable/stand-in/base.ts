// The contents of a stand-in base, and what people do to it. Every change is told to its webhooks.

export const DAY = 86_400_000;
const DIGITS = '0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz';

export interface Field {
  id: string;
  name: string;
  type: string;
  options?: any;
  /** For a computed field: its value, which changes without the record counting as modified. */
  compute?: (record: Row) => unknown;
}
export type FieldSpec = Omit<Field, 'id'>;

export interface Row {
  id: string;
  createdAt: number;
  /** Blank until the first edit, which is the less helpful of the possible behaviours. */
  modifiedAt: number | null;
  cells: Record<string, any>;
}

export interface Table {
  id: string;
  name: string;
  primaryFieldId: string;
  fields: Field[];
  records: Map<string, Row>;
}

export interface Hook {
  id: string;
  specification: any;
  expiresAt: number;
  /** Payload n is at n - 1. */
  payloads: any[];
  isBroken: boolean;
}

export function seeded(seed: number) {
  let state = seed;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

export function isEmpty(value: unknown) {
  return (value ?? '') === '' || value === false || (Array.isArray(value) && value.length === 0);
}

export class Base {
  readonly id: string;
  readonly random: () => number;
  tables: Table[] = [];
  hooks: Hook[] = [];
  /** Unverified in Airtable, so each can be switched. */
  reportsComputedChanges = true;
  inverseEditsModify = true;
  #skew = 0;
  #transaction = 0;

  constructor(seed = 1) {
    this.random = seeded(seed);
    this.id = this.newId('app');
  }

  now() {
    return Date.now() + this.#skew;
  }

  advance(ms: number) {
    this.#skew += ms;
  }

  newId(prefix: string) {
    return prefix + Array.from({ length: 14 }, () => DIGITS[Math.floor(this.random() * 62)]).join('');
  }

  addTable(name: string, fields: Record<string, string | Omit<FieldSpec, 'name'>>) {
    const table: Table = { id: this.newId('tbl'), name, primaryFieldId: '', fields: [], records: new Map() };
    this.tables.push(table);
    for (const [label, spec] of Object.entries(fields))
      table.fields.push({ id: this.newId('fld'), name: label, ...(typeof spec === 'string' ? { type: spec } : spec) });
    table.primaryFieldId = table.fields[0].id;
    this.#emit({ createdTablesById: { [table.id]: { metadata: { name } } } });
    return table;
  }

  deleteTable(table: Table) {
    this.tables = this.tables.filter((other) => other !== table);
    this.#emit({ destroyedTableIds: [table.id] });
  }

  field(table: Table, name: string) {
    return table.fields.find((field) => field.name === name || field.id === name)!;
  }

  addField(table: Table, spec: FieldSpec) {
    const field = { id: this.newId('fld'), ...spec };
    table.fields.push(field);
    this.#emitFor(table, { createdFieldsById: { [field.id]: { name: spec.name, type: spec.type } } });
    return field;
  }

  /** A rename or a retype. Converted cells get no events of their own, and do not count as modified. */
  changeField(table: Table, name: string, current: Partial<FieldSpec>, convert = (value) => value) {
    const field = Object.assign(this.field(table, name), current);
    for (const { cells } of table.records.values())
      if (!isEmpty(cells[field.id])) cells[field.id] = convert(cells[field.id]);
    this.#emitFor(table, { changedFieldsById: { [field.id]: { current } } });
  }

  deleteField(table: Table, name: string) {
    const { id } = this.field(table, name);
    table.fields = table.fields.filter((field) => field.id !== id);
    this.#emitFor(table, { destroyedFieldIds: [id] });
  }

  /** Makes two fields, which are added if need be, the two sides of one link. */
  link(table: Table, name: string, other: Table, inverseName: string) {
    const side = (owner: Table, label: string) =>
      this.field(owner, label) ?? this.addField(owner, { name: label, type: 'multipleRecordLinks' });
    const [field, inverse] = [side(table, name), side(other, inverseName)];
    const common = { isReversed: false, prefersSingleRecordLink: false };
    field.options = { ...common, linkedTableId: other.id, inverseLinkFieldId: inverse.id };
    inverse.options = { ...common, linkedTableId: table.id, inverseLinkFieldId: field.id };
  }

  /** Cells are by field name or id. Given the id of a deleted record, it restores that. */
  create(table: Table, cells: Record<string, unknown> = {}, id = this.newId('rec')) {
    const record: Row = { id, createdAt: Math.floor(this.now() / 1000) * 1000, modifiedAt: null, cells: {} };
    table.records.set(id, record);
    const cellValuesByFieldId = this.#write(table, record, cells);
    const createdTime = new Date(record.createdAt).toISOString();
    this.#emitFor(table, { createdRecordsById: { [id]: { createdTime, cellValuesByFieldId } } });
    return id;
  }

  update(table: Table, id: string, cells: Record<string, unknown>) {
    const record = table.records.get(id)!;
    record.modifiedAt = this.now();
    this.#changed(table, id, this.#write(table, record, cells));
  }

  /** A computed cell changes by itself. */
  recompute(table: Table, id: string, name: string, value: unknown) {
    const field = this.field(table, name);
    table.records.get(id)!.cells[field.id] = value;
    if (this.reportsComputedChanges) this.#changed(table, id, { [field.id]: value });
  }

  delete(table: Table, id: string) {
    const links = table.fields.filter(({ type }) => type === 'multipleRecordLinks');
    this.#write(table, table.records.get(id)!, Object.fromEntries(links.map((field) => [field.id, []])));
    table.records.delete(id);
    this.#emitFor(table, { destroyedRecordIds: [id] });
  }

  /** Each hook reports an error, and then nothing more. */
  breakHooks() {
    this.#emit({ error: true, code: 'INVALID_HOOK' });
    for (const hook of this.hooks) hook.isBroken = true;
  }

  cell(record: Row, field: Field) {
    return field.compute ? field.compute(record) : record.cells[field.id];
  }

  /** Returns the cells as a webhook spells them, which is not as a list does. */
  #write(table: Table, record: Row, cells: Record<string, any>) {
    const told = {};
    for (const [name, value] of Object.entries(cells)) {
      const field = this.field(table, name);
      if (field.options?.inverseLinkFieldId) this.#mirror(record, field, value ?? []);
      record.cells[field.id] = value;
      if (isEmpty(value)) told[field.id] = null;
      else if (field.type === 'multipleRecordLinks') told[field.id] = value.map((id) => ({ id, name: 'A record' }));
      else told[field.id] = field.type === 'singleSelect' ? { id: 'sel00000000000001', name: value } : value;
    }
    return told;
  }

  #mirror(record: Row, { id, options }: Field, after: string[]) {
    const other = this.tables.find((table) => table.id === options.linkedTableId)!;
    const inverse = options.inverseLinkFieldId;
    const before: string[] = record.cells[id] ?? [];
    for (const linked of [...before, ...after].filter((one) => before.includes(one) !== after.includes(one))) {
      const target = other.records.get(linked)!;
      const ids = (target.cells[inverse] ??= []);
      if (after.includes(linked)) ids.push(record.id);
      else ids.splice(ids.indexOf(record.id), 1);
      if (this.inverseEditsModify) target.modifiedAt = this.now();
      if (this.hooks.length > 0)
        this.#changed(other, linked, { [inverse]: ids.map((one) => ({ id: one, name: 'A record' })) });
    }
  }

  #changed(table: Table, id: string, cellValuesByFieldId: object) {
    this.#emitFor(table, { changedRecordsById: { [id]: { current: { cellValuesByFieldId } } } });
  }

  #emitFor(table: Table, change: object) {
    const dataType = /Field/.test(Object.keys(change)[0]) ? 'tableFields' : 'tableData';
    this.#emit({ changedTablesById: { [table.id]: change } }, dataType);
  }

  #emit(event: object, dataType?: string) {
    this.#transaction++;
    for (const { isBroken, expiresAt, specification, payloads } of this.hooks) {
      if (isBroken || expiresAt < this.now()) continue;
      if (dataType && !specification.options.filters.dataTypes.includes(dataType)) continue;
      payloads.push({
        timestamp: new Date(this.now()).toISOString(),
        baseTransactionNumber: this.#transaction,
        actionMetadata: { source: 'client', sourceMetadata: {} },
        payloadFormat: 'v0',
        ...event,
      });
    }
  }
}
