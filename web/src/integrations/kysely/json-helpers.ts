// Recognises what the functions of kysely/helpers/sqlite have built, which is raw SQL.

import { expressionBuilder, type OperationNode, RawNode, SelectQueryNode, ValueNode } from 'kysely'
import { jsonArrayFrom, jsonBuildObject, jsonObjectFrom } from 'kysely/helpers/sqlite'

export interface JsonHelper {
  isList: boolean
  /** The properties of its objects. */
  fields: { name: string; value: OperationNode }[]
  /** The subquery whose columns the fields refer to, unless it is a `jsonBuildObject`. */
  from: SelectQueryNode | undefined
  /** Returns the same call with other values for its fields. */
  withValues(values: OperationNode[]): RawNode
}

/** A helper's SQL is the same whatever it is given, so one call of each shows what to look for. */
const sample = expressionBuilder<{ t: { c: 0 } }>().selectFrom('t').select('c')
const textOf = (node: RawNode) => JSON.stringify(node.sqlFragments)
const LIST = textOf(jsonArrayFrom(sample).toOperationNode())
const OBJECT = textOf(jsonObjectFrom(sample).toOperationNode())
const BUILT_OBJECT = textOf(jsonBuildObject({}).toOperationNode())

export function asJsonHelper(node: RawNode): JsonHelper | undefined {
  const text = textOf(node)
  const [pairs, from] = node.parameters
  if (![LIST, OBJECT, BUILT_OBJECT].includes(text) || !pairs || !RawNode.is(pairs)) return undefined
  if (from && !SelectQueryNode.is(from)) return undefined

  // The pairs are a name, a comma, a value, a comma, and so on.
  const parts = pairs.parameters
  const fields: JsonHelper['fields'] = []
  for (let i = 0; i < parts.length; i += 4) {
    const name = literalOf(parts[i])
    const value = parts[i + 2]
    if (typeof name !== 'string' || !value) return undefined
    fields.push({ name, value })
  }
  return {
    isList: text === LIST,
    fields,
    from,
    withValues(values) {
      const changed = parts.map((part, i) => values[(i - 2) / 4] ?? part)
      return RawNode.create(
        node.sqlFragments,
        node.parameters.with(0, RawNode.create(pairs.sqlFragments, changed)),
      )
    },
  }
}

function literalOf(node: OperationNode | undefined): unknown {
  if (node && RawNode.is(node)) return literalOf(node.parameters[0])
  return node && ValueNode.is(node) ? node.value : undefined
}
