// tabstep/tanstack: TanStack DB collections whose rows and writes are tabstep's. See docs/guide/tanstack.md.

export { type AdapterOptions, type TabstepCollectionOptions, tabstepCollectionOptions } from './options.js'
export { persist, writeOf } from './persist.js'
