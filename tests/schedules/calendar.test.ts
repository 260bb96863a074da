import { describe, expect, it } from 'vitest';
import { Calendar } from '../../src/definitions/calendar.ts';
import { dueIntervals } from '../../src/runs/schedules/scheduler.ts';
import { daysOf } from '../../src/sources/intervals.ts';

const NEW_YORK = 'America/New_York';
const short = (instant) => instant.toISOString().slice(5, 16);
const spans = (intervals) => [...intervals].map(({ start, end }) => `${short(start)} ${short(end)}`);
const due = (spec, plannedUntil, now) =>
  spans(dueIntervals(spec, plannedUntil && new Date(plannedUntil), new Date(now)));

describe('a schedule', () => {
  it('has three weeks due from 26 October to 17 November', () => {
    expect(due({ cron: '0 19 * * 0', start: '2025-10-26' }, undefined, '2025-11-17')).toEqual([
      '10-26T19:00 11-02T19:00',
      '11-02T19:00 11-09T19:00',
      '11-09T19:00 11-16T19:00',
    ]);
  });

  it('catches up three days of downtime, or without catchup takes the latest', () => {
    const downtime = ['2026-01-01T00:00Z', '2026-01-04T09:00Z'];
    expect(due({ cron: '@daily' }, ...downtime)).toHaveLength(3);
    expect(due({ cron: '@daily', catchup: false }, ...downtime)).toEqual(['01-03T00:00 01-04T00:00']);
    expect(due({ cron: '@daily', catchup: false }, '2026-01-04T00:00Z', downtime[1])).toEqual([]);
  });

  it('runs an interval at the instant it ends, and none before its start or past its end', () => {
    expect(due({ cron: '@daily' }, undefined, '2026-01-04T00:00Z')).toEqual(['01-03T00:00 01-04T00:00']);
    expect(due({ cron: '@daily', start: '2026-01-04' }, undefined, '2026-01-04T23:59Z')).toEqual([]);
    expect(due({ cron: '@daily', start: '2026-01-01', end: '2026-01-03' }, undefined, '2026-02-01')).toHaveLength(2);
  });

  it('leaves no gap when its cron is changed', () => {
    expect(due({ cron: '0 6 * * *' }, '2026-01-01T00:00Z', '2026-01-02T07:00Z')).toEqual([
      '01-01T00:00 01-01T06:00',
      '01-01T06:00 01-02T06:00',
    ]);
  });

  it('moves a skipped tick forward', () => {
    const calendar = new Calendar({ cron: '0 2 * * *', timezone: NEW_YORK });
    expect(spans(calendar.between(new Date('2026-03-07'), new Date('2026-03-11')))).toEqual([
      '03-07T07:00 03-08T07:00',
      '03-08T07:00 03-09T06:00',
      '03-09T06:00 03-10T06:00',
    ]);
    expect(spans([calendar.latest(new Date('2026-03-09T12:00Z'))])).toEqual(['03-08T07:00 03-09T06:00']);
  });

  it('fires a repeated tick once, whenever it is asked', () => {
    const calendar = new Calendar({ cron: '30 1 * * *', timezone: NEW_YORK });
    const seen = new Set();
    for (let now = Date.parse('2026-11-01T05:30Z'); now < Date.parse('2026-11-02T08:00Z'); now += 1_200_000) {
      seen.add(spans([calendar.latest(new Date(now))])[0]);
    }
    expect([...seen]).toEqual(['10-31T05:30 11-01T05:30', '11-01T05:30 11-02T06:30']);
    expect(spans(calendar.between(new Date('2026-11-01T06:10Z'), new Date('2026-11-04')))).toEqual([
      '11-02T06:30 11-03T06:30',
    ]);
  });

  it('gives each local day to one interval, across a change of the clocks', () => {
    const timezone = 'Europe/Berlin';
    const intervals = new Calendar({ cron: '@daily', timezone }).between(
      new Date('2026-03-27T12:00Z'),
      new Date('2026-03-31'),
    );
    expect([...intervals].map((interval) => daysOf({ ...interval, timezone }))).toEqual(
      ['2026-03-28', '2026-03-29', '2026-03-30'].map((day) => ({ first: day, last: day })),
    );
  });
});
