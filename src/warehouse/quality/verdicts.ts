import { fractionOf } from '../../definitions/common.ts';
import type { Rule } from '../../definitions/rules.ts';
import { count, percent } from '../../platform/wording.ts';
import type { Check } from '../audit.ts';
import type { Findings, Sample } from './findings.ts';

/** Judges each rule by how many of the `total` rows broke it. */
export async function judgeRules(node: string, rules: Rule[], findings: Findings, total: number): Promise<Check[]> {
  const checks: Check[] = [];
  for (const rule of rules) {
    const hits = findings.hits.get(rule.name) ?? 0;
    if (hits <= allowance(rule, total)) {
      checks.push({ name: rule.name, status: hits > 0 ? 'flagged' : 'passed', failing_rows: hits });
      continue;
    }
    const samples = await findings.samples(rule.name);
    const limit = rule.tolerate === undefined ? 'which blocks' : `which tolerates ${rule.tolerate}`;
    const message =
      `${node}: the rule ${rule.name}, ${limit}, is broken by ${count(hits, 'row')} (${percent(hits, total)}). ` +
      `${samples[0] ? `${describeSample(samples[0], rule)} ` : ''}Mend the data or change the rule, then run again.`;
    checks.push({ name: rule.name, status: 'failed', failing_rows: hits, message, samples });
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

/** So many percent of `total`, safe from 29% of 100 being 28.999…. */
export function rowsIn(share: string, total: number): number {
  return Math.floor(fractionOf(share) * total + 1e-7);
}
