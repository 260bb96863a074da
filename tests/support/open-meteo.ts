import { createHash } from 'node:crypto';
import { startHttp } from './http-server.ts';
import type { Cleanup } from './sandbox.ts';

const DAY_MS = 86_400_000;
const PARAMETERS = ['latitude', 'longitude', 'start_date', 'end_date', 'daily', 'timezone'];
/** Unit, lowest value, range and decimals. */
const VARIABLES = {
  temperature_2m_max: ['°C', 5, 30, 1],
  temperature_2m_min: ['°C', -20, 24, 1],
  temperature_2m_mean: ['°C', -5, 28, 1],
  precipitation_sum: ['mm', 0, 25, 2],
  wind_speed_10m_max: ['km/h', 3, 60, 1],
  weather_code: ['wmo code', 0, 3, 0],
} as const;

/** The value that the stand-in gives, as it is spelled in the reply. About one in forty is missing. */
export function weatherOf(latitude: number, longitude: number, day: string, variable: string, variant = 0) {
  const [, lowest, range, decimals] = VARIABLES[variable as keyof typeof VARIABLES];
  const hash = createHash('sha256').update([latitude, longitude, day, variable, variant].join()).digest();
  if (hash[4] % 40 === 0) return null;
  return (Math.round((lowest + (range * hash.readUInt32BE()) / 2 ** 32) * 10 ** decimals) / 10 ** decimals).toFixed(
    decimals,
  );
}

/**
 * A stand-in for the daily values of Open-Meteo's archive, for one place at a time. It refuses what the real one
 * refuses, and also any parameter that it does not know. `state` may be changed while it runs.
 */
export async function startOpenMeteo(cleanup: Cleanup) {
  const state = {
    now: undefined as Date | undefined,
    /** Days whose values have been revised since they were first given. */
    revised: new Set<string>(),
    /** What the next requests get instead of an answer: a status, or a 200 that breaks off. */
    faults: [] as (429 | 503 | 'cut')[],
  };

  const server = await startHttp(cleanup, ({ url }, response) => {
    const refuse = (reason: string, status = 400) => (response.writeHead(status), { error: true, reason });
    const fault = state.faults.shift();
    if (fault === 429) return refuse('Minutely API request limit exceeded. Please try again in one minute.', 429);
    if (fault === 503) return refuse('The service is overloaded', 503);
    if (fault === 'cut') return '{"latitude":39.7,"daily":{"time":["Unexpected error while streaming data';
    if (url.pathname !== '/v1/archive') return refuse('Not Found', 404);

    const query = url.searchParams;
    const unknown = [...query.keys()].find((name) => !PARAMETERS.includes(name));
    if (unknown) return refuse(`The stand-in does not know the parameter '${unknown}'`);
    const [latitude, longitude] = ['latitude', 'longitude'].map((name) => Number(query.get(name) || Number.NaN));
    if (!(Math.abs(latitude) <= 90)) return refuse('Latitude must be in range of -90 to 90°.');
    if (!(Math.abs(longitude) <= 180)) return refuse('Longitude must be in range of -180 to 180°.');
    const now = state.now ?? new Date();
    const [start, end] = ['start_date', 'end_date'].map((name) =>
      /^\d{4}-\d\d-\d\d$/.test(query.get(name) ?? '') ? Date.parse(query.get(name)!) : Number.NaN,
    );
    if (Number.isNaN(start + end)) return refuse(`Invalid date format. Make sure to use 'YYYY-MM-DD'`);
    if (end < start) return refuse('End-date must be larger or equals than start-date');
    if (start < Date.UTC(1940, 0) || end > now.getTime())
      return refuse(`Parameter 'start_date' is out of allowed range from 1940-01-01 to ${dayOf(now.getTime())}`);
    const variables = query.getAll('daily').flatMap((list) => list.split(','));
    const invalid = variables.find((name) => !Object.hasOwn(VARIABLES, name));
    if (invalid !== undefined) return refuse(`Data corrupted at path ''. Invalid String value ${invalid}.`);
    const timezone = query.get('timezone') ?? 'GMT';
    const offset = offsetOf(timezone, now);
    if (offset === undefined) return refuse('Invalid timezone');

    // The end date is included. A named zone's offset is today's, whatever the dates, and it shifts the values.
    const days = Array.from({ length: (end - start) / DAY_MS + 1 }, (_day, index) => dayOf(start + index * DAY_MS));
    const series = variables.map((variable) => {
      const values = days.map((day) =>
        weatherOf(latitude, longitude, day, variable, offset + Number(state.revised.has(day))),
      );
      return `,"${variable}":[${values.map(String).join()}]`;
    });
    const head = JSON.stringify({
      latitude: Math.round(latitude * 14) / 14,
      longitude: Math.round(longitude * 14) / 14,
      generationtime_ms: Math.random(),
      utc_offset_seconds: offset,
      timezone,
      timezone_abbreviation: offset === 0 ? 'GMT' : `GMT${offset > 0 ? '+' : ''}${offset / 3600}`,
      elevation: 100,
    });
    response.setHeader('content-type', 'application/json; charset=utf-8');
    if (variables.length === 0) return head;
    const units = { time: 'iso8601', ...Object.fromEntries(variables.map((name) => [name, VARIABLES[name][0]])) };
    return `${head.slice(0, -1)},"daily_units":${JSON.stringify(units)},"daily":{"time":${JSON.stringify(days)}${series.join('')}}}`;
  });
  return { url: `${server.address}/v1/archive`, requests: server.requests, state };
}

function dayOf(time: number) {
  return new Date(time).toISOString().slice(0, 10);
}

function offsetOf(timeZone: string, now: Date) {
  try {
    const name = now.toLocaleString('en', { timeZone, timeZoneName: 'longOffset' });
    const [, sign = '+', hours = 0, minutes = 0] = /GMT([+-])(\d\d):(\d\d)/.exec(name) ?? [];
    return Number(`${sign}1`) * (Number(hours) * 3600 + Number(minutes) * 60);
  } catch {
    return undefined;
  }
}
