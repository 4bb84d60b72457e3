// What each script gets from its Go test.
import { registerHooks } from 'node:module';
import { pathToFileURL } from 'node:url';

export const settings = JSON.parse(process.env.SETTINGS);

// load imports a file of an installed package.
export const load = (path) => import(pathToFileURL(`${process.env.PACKAGES}/${path}`));

// Two of the packages are plugins. Of their host, the files used here need only these.
const host = `
  export const normalizeAccountId = (id) => id;
  export const resolvePreferredOpenClawTmpDir = () => process.env.HOME;
  export const withFileLock = (path, options, run) => run();`;

registerHooks({
  resolve: (name, context, next) =>
    name.startsWith('openclaw/') ? { url: `data:text/javascript,${encodeURIComponent(host)}`, shortCircuit: true } : next(name, context),
});
