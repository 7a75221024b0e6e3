// Who is measured.

export interface Contender {
  label: string
  /** The folder of its page. */
  app: 'tabstep' | 'tanstack' | 'wa-sqlite' | 'indexeddb'
  mode: 'eager' | 'progressive' | 'on-demand'
}

/** Whether a first visit ends with every row on disk. */
export const storesWholeTable = ({ app, mode }: Contender) => mode === 'eager' && app !== 'indexeddb'

export const FIELD = {
  tabstep: { label: 'tabstep', app: 'tabstep', mode: 'eager' },
  tanstack: { label: 'TanStack DB', app: 'tanstack', mode: 'eager' },
  'wa-sqlite': { label: 'wa-sqlite, no sync', app: 'wa-sqlite', mode: 'eager' },
  indexeddb: { label: 'IndexedDB, no sync', app: 'indexeddb', mode: 'eager' },
  'tabstep-progressive': { label: 'tabstep, progressive', app: 'tabstep', mode: 'progressive' },
  'tanstack-progressive': { label: 'TanStack DB, progressive', app: 'tanstack', mode: 'progressive' },
  'tabstep-on-demand': { label: 'tabstep, on demand', app: 'tabstep', mode: 'on-demand' },
  'tanstack-on-demand': { label: 'TanStack DB, on demand', app: 'tanstack', mode: 'on-demand' },
} as const satisfies Record<string, Contender>

export type Name = keyof typeof FIELD

export const NAMES = Object.keys(FIELD) as Name[]

/** Above this many rows, tabstep is measured beside IndexedDB alone. */
export const MOST_COMPARED = 100_000
