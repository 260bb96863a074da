import { groupBy, sum } from '../platform/collections.ts';
import type { TestReport } from './test-report.ts';

/** JUnit XML, with a suite for each model. */
export function junitOf(project: string, reports: TestReport[]): string {
  const suites = [...groupBy(reports, ({ model }) => model)].flatMap(([model, own]) =>
    element('testsuite', { name: model, ...totalsOf(own) }, own.flatMap(testCase)),
  );
  const root = element('testsuites', { name: project, ...totalsOf(reports) }, suites);
  return ['<?xml version="1.0" encoding="UTF-8"?>', ...root, ''].join('\n');
}

function testCase(report: TestReport): string[] {
  const { model, name, problem } = report;
  const text = problem && escaped([problem.message, ...problem.lines].join('\n'));
  const body = problem ? [element(problem.kind, { message: problem.message }, [text!]).join('')] : [];
  return element('testcase', { classname: model, name, time: timeOf([report]) }, body);
}

function totalsOf(reports: TestReport[]): Record<string, string | number> {
  const amountOf = (kind: string): number => reports.filter(({ problem }) => problem?.kind === kind).length;
  return { tests: reports.length, failures: amountOf('failure'), errors: amountOf('error'), time: timeOf(reports) };
}

function timeOf(reports: TestReport[]): string {
  return (sum(reports.map(({ milliseconds }) => milliseconds)) / 1000).toFixed(3);
}

function element(name: string, attributes: Record<string, string | number>, lines: string[]): string[] {
  const list = Object.entries(attributes).map(([key, value]) => ` ${key}="${escaped(String(value))}"`);
  return [`<${name}${list.join('')}>`, ...lines, `</${name}>`];
}

/** XML cannot hold some characters even as references. */
function escaped(text: string): string {
  return text
    .replace(/[^\t\n\x20-\uD7FF\uE000-\uFFFD\u{10000}-\u{10FFFF}]/gu, '\uFFFD')
    .replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}
