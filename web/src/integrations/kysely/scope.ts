// Works out the types of a query's expressions from its syntax tree, by SQL's rules for names.

import {
  AggregateFunctionNode,
  AliasNode,
  BinaryOperationNode,
  CaseNode,
  ColumnNode,
  FunctionNode,
  IdentifierNode,
  JSONPathNode,
  JSONReferenceNode,
  type OperationNode,
  OperatorNode,
  ParensNode,
  RawNode,
  ReferenceNode,
  SelectAllNode,
  SelectQueryNode,
  TableNode,
  UnaryOperationNode,
  ValueNode,
} from 'kysely'
import type { SqlTable } from '../../api/sql-tables.js'
import { asJsonHelper, type JsonHelper } from './json-helpers.js'
import {
  arithmeticOn,
  BIGINT,
  BOOLEAN,
  columnType,
  type Field,
  JSON_TEXT,
  NUMBER,
  objectType,
  type ValueType,
} from './value-types.js'

/** Something that a select reads from. Its fields are undefined if it is raw SQL or a function. */
interface Source {
  name: string | undefined
  fields: Field[] | undefined
}

/** These give one of their arguments. */
const CHOOSING_FUNCTIONS = /^(min|max|coalesce|ifnull|nullif|first_value|last_value|nth_value|lag|lead)$/i
const NUMBER_FUNCTIONS = /^(count|total|avg)$/i
const ARITHMETIC = ['+', '-', '*', '/', '%', '&', '|', '<<', '>>']

/** The names that the expressions of one select can use. */
export class Scope {
  readonly #findTable: (name: string) => SqlTable | undefined
  readonly #outer: Scope | undefined
  readonly #commonTables = new Map<string, Field[] | undefined>()
  #sources: Source[] = []
  #selected: Field[] = []

  constructor(findTable: (name: string) => SqlTable | undefined, outer?: Scope) {
    this.#findTable = findTable
    this.#outer = outer
  }

  /** The columns of the select's result. Two may share a name. */
  get selected(): Field[] {
    return this.#selected
  }

  /** Returns the scope of a select that lies within this one. */
  enter(select: SelectQueryNode): Scope {
    const scope = new Scope(this.#findTable, this)
    for (const { name, expression } of select.with?.expressions ?? []) {
      const fields = scope.#fieldsOf(expression)
      const renamed = name.columns?.map(({ column }, i) => ({ name: column.name, type: fields?.[i]?.type }))
      scope.#commonTables.set(nameOfTable(name.table), renamed ?? fields)
    }
    const read = [...(select.from?.froms ?? []), ...(select.joins ?? []).map(({ table }) => table)]
    scope.#sources = read.map((node) => scope.#toSource(node))
    const own = (select.selections ?? []).flatMap(({ selection }) => scope.#toFields(selection))
    // A branch of a union may have null, of no type, where another has a column.
    const others = (select.setOperations ?? []).map(({ expression }) => scope.#fieldsOf(expression))
    scope.#selected = own.map(({ name, type }, i) => ({
      name,
      type: type ?? others.map((fields) => fields?.[i]?.type).find(Boolean),
    }))
    return scope
  }

  /** Returns undefined if the type is not known. */
  typeOf(node: OperationNode): ValueType | undefined {
    if (ColumnNode.is(node)) return this.#lookUp(undefined, node.column.name)
    if (ReferenceNode.is(node) && ColumnNode.is(node.column)) {
      return this.#lookUp(node.table && nameOfTable(node.table), node.column.column.name)
    }
    if (ParensNode.is(node)) return this.typeOf(node.node)
    if (SelectQueryNode.is(node)) return this.enter(node).selected[0]?.type
    if (AggregateFunctionNode.is(node)) return this.#typeOfCall(node.func, node.aggregated)
    if (FunctionNode.is(node)) return this.#typeOfCall(node.func, node.arguments)
    if (CaseNode.is(node))
      return this.#typeOfChoice([...(node.when ?? []).map(({ result }) => result), node.else])
    if (BinaryOperationNode.is(node)) return this.#typeOfOperation(node)
    if (UnaryOperationNode.is(node) && operatorOf(node) === '-')
      return arithmeticOn(this.typeOf(node.operand))
    if (JSONReferenceNode.is(node)) return typeOfJsonPart(node)
    if (ValueNode.is(node)) return typeOfValue(node.value)
    const helper = RawNode.is(node) ? asJsonHelper(node) : undefined
    return helper && objectType(this.fieldsOfHelper(helper), helper)
  }

  fieldsOfHelper({ fields, from }: JsonHelper): Field[] {
    const selected = from && this.enter(from).selected
    return fields.map(({ name, value }) => ({
      name,
      type: selected ? fieldNamed(selected, name)?.type : this.typeOf(value),
    }))
  }

  #typeOfCall(name: string, args: readonly OperationNode[]): ValueType | undefined {
    if (/^sum$/i.test(name)) return { ...NUMBER, isDecimal: this.#typeOfChoice(args)?.isDecimal }
    if (NUMBER_FUNCTIONS.test(name)) return NUMBER
    return CHOOSING_FUNCTIONS.test(name)
      ? this.#typeOfChoice(/^(lag|lead)$/i.test(name) ? args.slice(0, 1) : args)
      : undefined
  }

  #typeOfChoice(choices: readonly (OperationNode | undefined)[]): ValueType | undefined {
    return choices.map((choice) => choice && this.typeOf(choice)).find(Boolean)
  }

  #typeOfOperation(node: BinaryOperationNode): ValueType | undefined {
    return ARITHMETIC.includes(operatorOf(node)) ? arithmeticOn(this.typeOf(node.leftOperand)) : undefined
  }

  #lookUp(table: string | undefined, name: string): ValueType | undefined {
    const sources = this.#sourcesNamed(table)
    const field = fieldNamed(
      sources.flatMap(({ fields }) => fields ?? []),
      name,
    )
    if (field) return field.type
    // The name may be a column of a source that is not known.
    if (sources.some(({ fields }) => !fields)) return undefined
    const alias = table === undefined ? fieldNamed(this.#selected, name) : undefined
    if (alias) return alias.type
    return this.#outer ? this.#outer.#lookUp(table, name) : undefined
  }

  /** Without a name, it returns them all. */
  #sourcesNamed(name: string | undefined): Source[] {
    return this.#sources.filter((source) => name === undefined || source.name === name)
  }

  #toSource(node: OperationNode): Source {
    if (AliasNode.is(node)) return { name: nameOfAlias(node), fields: this.#fieldsOf(node.node) }
    return { name: TableNode.is(node) ? nameOfTable(node) : undefined, fields: this.#fieldsOf(node) }
  }

  #fieldsOf(node: OperationNode): Field[] | undefined {
    if (ParensNode.is(node)) return this.#fieldsOf(node.node)
    if (SelectQueryNode.is(node)) return this.enter(node).selected
    return TableNode.is(node) ? this.#fieldsOfTable(nameOfTable(node)) : undefined
  }

  #fieldsOfTable(name: string): Field[] | undefined {
    if (this.#commonTables.has(name)) return this.#commonTables.get(name)
    if (this.#outer) return this.#outer.#fieldsOfTable(name)
    return this.#findTable(name)?.columns.map((one) => ({ name: one.declared.name, type: columnType(one) }))
  }

  #toFields(selection: OperationNode): Field[] {
    if (AliasNode.is(selection))
      return [{ name: nameOfAlias(selection) ?? '', type: this.typeOf(selection.node) }]
    const { table, column } = ReferenceNode.is(selection)
      ? selection
      : { table: undefined, column: selection }
    if (SelectAllNode.is(column)) {
      return this.#sourcesNamed(table && nameOfTable(table)).flatMap(({ fields }) => fields ?? [])
    }
    return [{ name: ColumnNode.is(column) ? column.column.name : '', type: this.typeOf(selection) }]
  }
}

export function operatorOf({ operator }: BinaryOperationNode | UnaryOperationNode): string {
  return OperatorNode.is(operator) ? operator.operator : ''
}

/** `->` gives JSON text, and `->>` a value whose type is not known. */
function typeOfJsonPart({ traversal }: JSONReferenceNode): ValueType | undefined {
  const operator = JSONPathNode.is(traversal) ? traversal.inOperator : traversal.operator
  return operator?.operator === '->' ? JSON_TEXT : undefined
}

/** SQLite gives any other value back as it was bound. */
function typeOfValue(value: unknown): ValueType | undefined {
  if (typeof value === 'boolean') return BOOLEAN
  if (typeof value === 'bigint') return BIGINT
  return undefined
}

function fieldNamed(fields: Field[], name: string): Field | undefined {
  return fields.find((field) => field.name === name)
}

function nameOfTable({ table }: TableNode): string {
  return table.identifier.name
}

function nameOfAlias({ alias }: AliasNode): string | undefined {
  return IdentifierNode.is(alias) ? alias.name : undefined
}
