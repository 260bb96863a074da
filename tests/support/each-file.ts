import { afterAll } from 'vitest';
import { closeSpare } from './reuse.ts';

afterAll(closeSpare);
