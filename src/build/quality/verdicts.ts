import type { Check } from '../../catalog/audit.ts';
import { fractionOf } from '../../definitions/common.ts';
import type { Rule } from '../../definitions/rules.ts';
import type { Load } from '../../plan/loads.ts';
import { sum } from '../../platform/collections.ts';
import { count, percent, someOf } from '../../platform/wording.ts';
import { idsOf } from '../silver/bronze-rows.ts';
import type { Hits, Sample } from './findings.ts';

/** A load may always have this many bad rows, because a percentage says little about a small load. */
export const ALWAYS_TOLERATED = 10;

/** Some rows, and how many of them break a rule. */
interface Share {
  hits: number;
  rows: number;
  /** The loads that the rows are from. Missing for the whole table. */
  loads?: Load[];
}

/** Judges each rule on the `total` rows of the table, on each load that has `arrived`, and on those loads together. */
export async function judgeRules(
  node: string,
  rules: Rule[],
  findings: Hits,
  total: number,
  arrived: Load[] = [],
): Promise<Check[]> {
  const checks: Check[] = [];
  for (const rule of rules) {
    const hits = findings.hits.get(rule.name) ?? 0;
    const passed: Check = { name: rule.name, status: hits > 0 ? 'flagged' : 'passed', failing_rows: hits };
    const isPast = (share: Share): boolean => share.hits > allowance(rule, share.rows);
    const shareOf = (loads: Load[]): Share => ({
      hits: findings.hitsIn(rule.name, idsOf(loads)),
      rows: sum(loads.map(({ rows_loaded }) => rows_loaded)),
      loads,
    });
    const each = hits > 0 ? arrived.map((load) => shareOf([load])) : [];
    const inTable: Share[] = [
      { hits: hits - (findings.lostHits.get(rule.name) ?? 0), rows: total },
      { hits, rows: total + findings.lost },
    ];
    const inLoads = [...each, shareOf(arrived)].filter((share) => share.hits > ALWAYS_TOLERATED);
    const broken = [...inTable, ...inLoads].find(isPast);
    if (!broken) {
      checks.push(passed);
      continue;
    }
    // Only the loads that exceed the tolerance by themselves are at fault.
    const causes = each.filter(isPast).flatMap(({ loads }) => loads!.map(({ id }) => id));
    const samples = await findings.samples(rule.name, broken.loads && idsOf(broken.loads));
    const limit = rule.tolerate === undefined ? 'which blocks' : `which tolerates ${rule.tolerate}`;
    const files = broken.loads?.map(({ file }) => file);
    const message =
      `${node}: the rule ${rule.name}, ${limit}, is broken by ${count(broken.hits, 'row')}` +
      `${files ? ` of ${someOf(files, 3)}` : ''} (${percent(broken.hits, broken.rows)}). ` +
      `${samples[0] ? `${describeSample(samples[0], rule)} ` : ''}Mend the data or change the rule, then run again.`;
    const loads = causes.length > 0 ? causes : findings.loadsBreaking(rule.name);
    checks.push({ ...passed, status: 'failed', message, samples, ...(loads && { loads }) });
  }
  return checks;
}

export function describeSample({ file, line, value }: Sample, rule: Rule): string {
  const subject = file ? `${file}, line ${line},` : 'a row';
  return `For example, ${subject} ${rule.complaint}${value === null ? '' : `: ${JSON.stringify(value.slice(0, 80))}`}.`;
}

function allowance({ tolerate, action }: Rule, total: number): number {
  if (tolerate === undefined) return action === 'block' ? 0 : Infinity;
  return typeof tolerate === 'number' ? tolerate : rowsIn(tolerate, total);
}

/** A percentage of `total`, rounded down. The epsilon keeps 29% of 100 from being 28.999…. */
export function rowsIn(share: string, total: number): number {
  return Math.floor(fractionOf(share) * total + 1e-7);
}
