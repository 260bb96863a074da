import { format, getFormatDateInfo } from 'numfmt';
import { dayAndTime } from '../moments.ts';
import type { Workbook } from './workbook.ts';
import { readXml } from './xml.ts';

/** Spells the number in a cell as what its style shows it to be. */
export type Spelling = (value: number) => string;

const DAY = 86_400_000;
/** The serial numbers of 1970-01-01, and of the 29th of February that Excel believes 1900 had. */
const [UNIX_EPOCH, UNIX_EPOCH_1904, FALSE_LEAP_DAY] = [25_569, 24_107, 60];
const LAST_DAY = 2_958_465;

/** The formats that a workbook may use without defining them, as far as they are dates or times. */
function builtIn(id: number): string | undefined {
  if (id === 22) return 'm/d/yy h:mm';
  if (id === 46) return '[h]:mm:ss';
  if ((id >= 18 && id <= 21) || id === 32 || id === 33 || id === 45 || id === 47) return 'h:mm:ss';
  return (id >= 14 && id <= 17) || (id >= 27 && id <= 36) || (id >= 50 && id <= 58) ? 'm/d/yy' : undefined;
}

/** By the index of a cell's style. Plain numbers have none. */
export async function readSpellings({ styles, from1904 }: Workbook): Promise<(Spelling | undefined)[]> {
  const codes = new Map<number, string | undefined>();
  const ids: number[] = [];
  let section = '';
  await readXml(styles, {
    open(name, { numFmtId, formatCode }) {
      if (['numFmts', 'cellXfs', 'cellStyleXfs', 'dxfs'].includes(name)) section = name;
      if (section === 'numFmts' && name === 'numFmt') codes.set(Number(numFmtId), formatCode);
      if (section === 'cellXfs' && name === 'xf') ids.push(Number(numFmtId ?? 0));
    },
  });
  return ids.map((id) => spellingOf(codes.get(id) ?? builtIn(id), from1904));
}

function spellingOf(code: string | undefined, from1904: boolean): Spelling | undefined {
  if (code === undefined) return undefined;
  // A zip code is stored as 1037 and shown as 01037.
  if (/^00+(\\?-0+)*$/.test(code)) return (value) => (Number.isInteger(value) ? format(code, value) : String(value));
  if (/\[(h+|m+|s+)\]/i.test(code)) return duration;
  const { type } = getFormatDateInfo(code);
  if (type === 'none') return undefined;
  return (serial) => {
    if (serial < 0 || serial >= LAST_DAY + 1) return String(serial);
    if (type === 'time' && serial < FALSE_LEAP_DAY) return duration(serial);
    if (!from1904 && Math.floor(serial) === FALSE_LEAP_DAY) return '1900-02-29';
    const epoch = from1904 ? UNIX_EPOCH_1904 : UNIX_EPOCH - (serial < FALSE_LEAP_DAY ? 1 : 0);
    // Excel keeps milliseconds. Anything finer is the noise of a binary fraction.
    const moment = Math.round(serial * DAY) - epoch * DAY;
    const seconds = Math.floor(moment / 1000);
    const [day, time] = dayAndTime(seconds);
    if (type === 'date' && moment % DAY === 0) return day;
    const milliseconds = moment - 1000 * seconds;
    return `${day} ${time}${milliseconds > 0 ? `.${String(milliseconds).padStart(3, '0')}` : ''}`;
  };
}

function duration(days: number): string {
  return format('[hh]:mm:ss.000', days).replace(/\.000$/, '');
}
