import Type, { type TString } from 'typebox';

const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export function Duration(description: string): TString {
  return Type.String({
    pattern: '^\\d{1,5}(ms|s|m|h|d)$',
    description: `A duration, such as 500ms, 30s, 5m, 2h or 7d. ${description}`,
  });
}

export function millisecondsOf(duration: string): number {
  return Number.parseInt(duration) * UNIT_MS[duration.replace(/\d+/, '') as keyof typeof UNIT_MS];
}

/** For a timer, which fires at once if it is set past 24 days. */
export function timerOf(duration: string): number {
  return Math.min(millisecondsOf(duration), 2 ** 31 - 1);
}
