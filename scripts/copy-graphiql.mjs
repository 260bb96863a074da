// Copies the four files of GraphiQL that a browser loads into dist/graphiql, so that users need not install its packages.
import { cpSync, existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { root, writeLicences } from './licences.mjs';

const files = [
  'node_modules/graphiql/graphiql.min.js',
  'node_modules/graphiql/graphiql.min.css',
  'node_modules/react/umd/react.production.min.js',
  'node_modules/react-dom/umd/react-dom.production.min.js',
];
for (const file of files) cpSync(path.join(root, file), path.join(root, 'dist/graphiql', path.basename(file)));

// GraphiQL's file is itself a bundle, which names the source of each module in it. Most of them are installed with it.
const bundled = readFileSync(path.join(root, files[0]), 'utf8').match(/node_modules\/(?:@[\w.-]+\/)?[\w.-]+/g) ?? [];
writeLicences('dist/graphiql', [...files, ...bundled.filter((place) => existsSync(path.join(root, place)))]);
