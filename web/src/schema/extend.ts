// Adds the app's own choices to declarations that it does not edit, such as those of `tabstep-dev schema`.

import { type ElectricOptions, ElectricSource } from '../api/electric.js'
import { checkOptions, isPlainObject, suggestName } from '../base/check.js'
import { showValue, TabstepError } from '../base/errors.js'
import { collection, type Declaration, parseColumn, type Schema } from './declaration.js'
import type { Nothing, Relations } from './relation-types.js'
import type { Columns, KeyColumns, Name } from './types.js'

/** The columns `C`, with the types that `Retyped` gives some of them. */
type WithTypes<C extends Columns, Retyped> = {
  [N in keyof C]: N extends keyof Retyped ? Extract<Retyped[N], Columns[string]> : C[N]
}

/** What `extendCollection` adds to a declaration with the columns `C`. Each option is as in `collection`. */
export interface Additions<
  C extends Columns,
  Retyped = Nothing,
  D extends Name<C> = never,
  R = Nothing,
  S extends Name<C> = never,
  P extends Name<C> = never,
> extends Pick<
    Declaration<WithTypes<C, NoInfer<Retyped>>, never, D, R>,
    'indexes' | 'collate' | 'search' | 'relations' | 'defaults'
  > {
  /** More precise types for some of the columns, such as `jsonb<Settings>()`. */
  columns?: Retyped & { [N in Exclude<keyof Retyped, keyof C>]: never }
  /** Takes the place of the declaration's list, so that a column can be taken off it too. */
  serverSet?: readonly S[]
  /** Options of `electric`, which are laid over those of the declaration's source. So is each of `params`. */
  source?: Partial<ElectricOptions<P>>
}

/**
 * Returns a declaration with more indexes, relations or other options. A relation or a default takes the place of
 * one of the same name. It throws if the result is wrong.
 */
export function extendCollection<
  C extends Columns,
  K extends KeyColumns<C>,
  D extends Name<C>,
  R,
  S extends Name<C>,
  const Retyped extends Columns = Nothing,
  MoreDefaults extends Name<C> = never,
  const MoreRelations extends Relations<NoInfer<C>> = Nothing,
  ServerSet extends Name<C> = S,
  P extends Name<C> = never,
>(
  declaration: Declaration<C, K, D, R, S>,
  additions: Additions<NoInfer<C>, Retyped, MoreDefaults, MoreRelations, ServerSet, P>,
): NoInfer<
  Declaration<
    WithTypes<C, Retyped>,
    K,
    D | MoreDefaults,
    Omit<R, keyof MoreRelations> & MoreRelations,
    ServerSet
  >
>
export function extendCollection(declaration: unknown, additions: unknown): unknown {
  const base = checked(declaration)
  const known = ['columns', 'indexes', 'collate', 'search', 'relations', 'defaults', 'serverSet', 'source']
  const given = checkOptions(additions, known, 'invalid-declaration', 'extendCollection()')
  const object = (option: string) => checkObject(given[option] ?? {}, `extendCollection() takes ${option}`)
  const list = (option: string) => checkList(given[option] ?? [], `extendCollection() takes ${option}`)
  const extended: unknown = {
    ...base,
    columns: retype(base.columns, object('columns')),
    indexes: [...(base.indexes ?? []), ...list('indexes')],
    collate: { ...base.collate, ...object('collate') },
    search: [...(base.search ?? []), ...list('search')],
    relations: { ...base.relations, ...object('relations') },
    defaults: { ...base.defaults, ...object('defaults') },
    serverSet: given.serverSet ?? base.serverSet,
    ...(given.source !== undefined && { source: extendSource(base.source, object('source')) }),
  }
  return checked(extended)
}

/** Returns the same collections, with options such as `url` or `headers` laid over those of each Electric source. */
export function extendSources<S extends Schema>(collections: S, options: Partial<ElectricOptions>): S {
  checkObject(collections, 'extendSources() takes the collections')
  checkObject(options, 'extendSources() takes the options')
  const entries = Object.entries(collections).map(([name, declaration]) => {
    const { source } = checked(declaration)
    if (!(source instanceof ElectricSource)) return [name, declaration]
    return [name, { ...declaration, source: source.withOptions(options) }]
  })
  return Object.fromEntries(entries)
}

/** It throws if the declaration is wrong. */
function checked(declaration: unknown): Declaration<Columns, string> {
  return collection(declaration as Declaration<Columns, string>)
}

function extendSource(source: unknown, options: Partial<ElectricOptions>): ElectricSource {
  if (source instanceof ElectricSource) return source.withOptions(options)
  throw invalid('extendCollection() takes source only for a collection whose source is electric({ … })')
}

/** It throws if a new type no longer fits its column, as after a migration. */
function retype(columns: Columns, types: Record<string, unknown>): Record<string, unknown> {
  for (const [name, type] of Object.entries(types)) {
    if (!Object.hasOwn(columns, name)) {
      const advice = suggestName(name, Object.keys(columns))
      throw invalid(`extendCollection() gives a type to ${showValue(name)}, which is not a column${advice}`)
    }
    const declared = parseColumn(name, columns[name])
    const given = parseColumn(name, type)
    if (given.nullable !== declared.nullable || given.array !== declared.array) {
      throw invalid(
        `extendCollection() cannot make "${name}" ${given.type}, since it is ${declared.type}; use nullable() and arrayOf() as the column does`,
      )
    }
  }
  return { ...columns, ...types }
}

function checkObject(value: unknown, rule: string): Record<string, unknown> {
  if (!isPlainObject(value)) throw invalid(`${rule} as an object, not ${showValue(value)}`)
  return value
}

function checkList(value: unknown, rule: string): unknown[] {
  if (!Array.isArray(value)) throw invalid(`${rule} as a list, not ${showValue(value)}`)
  return value
}

function invalid(message: string): TabstepError {
  return new TabstepError('invalid-declaration', message)
}
