// The `serverSet` columns of a declaration, and the temporary keys that stand in for those of the key.

import { showValue, TabstepError } from '../base/errors.js'
import type { Cell, ColumnPair, KeyRef } from '../bridge/protocol.js'
import type { DeclaredCollection } from './declaration.js'
import type { Column, Table } from './table.js'

/** Returns a function that counts up through the negative numbers of some bits, from a random one. So two tabs rarely meet. */
function negativeCounter(bits: number): () => number {
  const size = 2 ** (bits - 1)
  let count = Math.floor(Math.random() * size)
  return () => {
    count++
    return (count % size) - size
  }
}

const nextInt4 = negativeCounter(32)
const nextText = () => `temporary-${crypto.randomUUID()}`

/** An int8 gets a key that fits an int4, since a column of that type may refer to it. */
const TEMPORARY_KEYS: Partial<Record<Column['scalar'], () => number | string>> = {
  int2: negativeCounter(16),
  int4: nextInt4,
  int8: nextInt4,
  uuid: () => crypto.randomUUID(),
  text: nextText,
  varchar: nextText,
}

/** Checks the `serverSet` option. It adds a default to each of its key columns that has none. */
export function checkServerSet(
  table: Table,
  names: unknown,
  defaults: Record<string, unknown>,
  { isSynced }: { isSynced: boolean },
): string[] {
  const invalid = (message: string) => new TabstepError('invalid-declaration', message)
  if (!Array.isArray(names)) throw invalid(`serverSet is a list of columns, not ${showValue(names)}`)
  if (names.length > 0 && !isSynced) throw invalid(`${table.name} is local, so no server sets its columns`)
  for (const name of names) {
    const column = table.column(name)
    const label = `"${name}" is serverSet`
    if (table.key.includes(name)) {
      const temporaryKey = column.array || column.labels ? undefined : TEMPORARY_KEYS[column.scalar]
      if (!temporaryKey) throw invalid(`the key column ${label}, so it must be an integer, a uuid or text`)
      defaults[name] ??= temporaryKey
    } else if (!column.nullable && defaults[name] === undefined) {
      throw invalid(`the column ${label}, so it needs a default to show until the server's value comes`)
    }
  }
  return [...new Set(names)]
}

/** The key columns that the server sets. */
export function serverSetKey({ table, spec }: DeclaredCollection): string[] {
  return table.key.filter((name) => spec.serverSet?.includes(name))
}

/** It throws if the app has given a new row a temporary key that could be a real one. */
export function checkTemporaryKey(declared: DeclaredCollection, cells: Record<string, Cell>): void {
  const { table } = declared
  for (const name of serverSetKey(declared)) {
    if (!table.column(name).scalar.startsWith('int') || Number(cells[name]) < 0) continue
    const message = `the server sets ${table.name}.${name}; leave it out, or give a negative number as its temporary key`
    throw new TabstepError('invalid-value', message)
  }
}

/** By their text, the last temporary keys of this page's inserts that no other value is likely to equal, each with its collection. */
const recentKeys = new Map<string, string>()
const MAX_RECENT_KEYS = 1000

/** An ordinary column may well have a negative number that is nearer to zero. */
const UNLIKELY_BELOW = -1_000_000

export function rememberTemporaryKey(declared: DeclaredCollection, cells: Record<string, Cell>): void {
  for (const name of serverSetKey(declared)) {
    const isLikely = Number(cells[name]) >= UNLIKELY_BELOW
    if (!isLikely) recentKeys.set(`${cells[name]}`, declared.table.name)
  }
  for (const oldest of recentKeys.keys()) {
    if (recentKeys.size <= MAX_RECENT_KEYS) break
    recentKeys.delete(oldest)
  }
}

/** Warns of a temporary key in a column where nothing would replace it. */
export function warnOfUntiedKeys({ table, spec }: DeclaredCollection, cells: Record<string, Cell>): void {
  for (const [name, cell] of Object.entries(cells)) {
    const owner = typeof cell === 'string' && recentKeys.get(cell)
    if (!owner || spec.keyRefs?.some(({ column }) => column === name)) continue
    console.warn(
      `tabstep: ${table.name}.${name} is given a temporary key of ${owner}, which it will keep. Declare a relation between the two, so that it gets the real one.`,
    )
  }
}

/** One column of a collection. */
interface Place {
  declared: DeclaredCollection
  column: string
}

/** Tells each collection which of its columns can hold temporary keys: those that relations tie to a key that the server sets. */
export function linkKeyRefs(all: readonly DeclaredCollection[]): void {
  const ties = all.flatMap(tiesOf)
  for (const declared of all) {
    for (const keyColumn of serverSetKey(declared)) {
      for (const place of placesTiedTo({ declared, column: keyColumn }, ties)) {
        const ref: KeyRef = { column: place.column, collection: declared.table.name, keyColumn }
        place.declared.spec.keyRefs = [...(place.declared.spec.keyRefs ?? []), ref]
      }
    }
  }
}

/** Returns the pairs of columns that a collection's relations join, in both directions. */
function tiesOf(owner: DeclaredCollection): [Place, Place][] {
  const join = (source: DeclaredCollection, target: DeclaredCollection, pairs: ColumnPair[]) =>
    pairs.flatMap(({ from, to }): [Place, Place][] => {
      const ours = { declared: source, column: from }
      const theirs = { declared: target, column: to }
      return [
        [ours, theirs],
        [theirs, ours],
      ]
    })
  return [...owner.relations.values()].flatMap(({ on, target, through }) => {
    if (!through) return join(owner, target, on)
    return [...join(owner, through.junction, on), ...join(through.junction, target, through.to)]
  })
}

/** The result begins with `start`. A tie to another key that the server sets is not followed, since that has values of its own. */
function placesTiedTo(start: Place, ties: [Place, Place][]): Place[] {
  const isSame = (a: Place, b: Place) => a.declared === b.declared && a.column === b.column
  const reached = [start]
  // The loop also visits what it adds.
  for (const place of reached) {
    for (const [from, to] of ties) {
      const isNew = isSame(from, place) && !reached.some((other) => isSame(other, to))
      if (isNew && !serverSetKey(to.declared).includes(to.column)) reached.push(to)
    }
  }
  return reached
}
