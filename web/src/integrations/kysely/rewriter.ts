// Rewrites a query so that it fits the way that values are stored.

import {
  AggregateFunctionNode,
  AndNode,
  BinaryOperationNode,
  CaseNode,
  FunctionNode,
  LimitNode,
  type OperationNode,
  OperationNodeTransformer,
  OrderByItemNode,
  ParensNode,
  PrimitiveValueListNode,
  type QueryId,
  RawNode,
  SelectionNode,
  SelectQueryNode,
  TupleNode,
  ValueListNode,
  ValueNode,
  WhenNode,
} from 'kysely'
import { asJsonHelper } from './json-helpers.js'
import { operatorOf, type Scope } from './scope.js'
import type { ValueType } from './value-types.js'

const LIST_OPERATORS = ['in', 'not in']
const COMPARISONS = [
  ...[
    '=',
    '==',
    '!=',
    '<>',
    '<',
    '<=',
    '>',
    '>=',
    'is',
    'is not',
    'is distinct from',
    'is not distinct from',
  ],
  ...['between', ...LIST_OPERATORS],
]

/** It spells each compared value as the other side is stored, and keeps JSON helpers from spoiling values. */
export class Rewriter extends OperationNodeTransformer {
  #scope: Scope

  constructor(scope: Scope) {
    super()
    this.#scope = scope
  }

  protected override transformSelectQuery(node: SelectQueryNode, queryId?: QueryId): SelectQueryNode {
    const outer = this.#scope
    this.#scope = outer.enter(node)
    const rewritten = super.transformSelectQuery(node, queryId)
    this.#scope = outer
    if (!rewritten.offset || rewritten.limit) return rewritten
    // SQLite takes an offset only after a limit, and -1 is none.
    return { ...rewritten, limit: LimitNode.create(ValueNode.createImmediate(-1)) }
  }

  protected override transformNodeImpl<T extends OperationNode>(node: T, queryId?: QueryId): T {
    const rewritten = super.transformNodeImpl(node, queryId)
    const isComputed = AggregateFunctionNode.is(node) || FunctionNode.is(node) || CaseNode.is(node)
    const column = isComputed || this.#isScalarSubquery(node) ? this.#scope.typeOf(node)?.column : undefined
    if (column?.scalar !== 'numeric' || column.array) return rewritten
    // A decimal is stored as text. An expression such as max(price) does not have its column's order by itself.
    return RawNode.create(['', ' collate pg_numeric'], [rewritten]) as OperationNode as T
  }

  /** Whether a node is a subquery of one column, in a place where its value is compared, sorted or selected. */
  #isScalarSubquery(node: OperationNode): boolean {
    if (!SelectQueryNode.is(node)) return false
    const [parent, grandparent] = this.nodeStack
      .slice(0, -1)
      .filter((one) => !ParensNode.is(one))
      .reverse()
    if (!parent || this.#scope.enter(node).selected.length !== 1) return false
    if (BinaryOperationNode.is(parent)) {
      return !LIST_OPERATORS.includes(operatorOf(parent)) || parent.leftOperand === node
    }
    return OrderByItemNode.is(parent) || (grandparent !== undefined && SelectionNode.is(grandparent))
  }

  /** In `coalesce(due, …)` or a `case`, a value that stands in for a column is spelled as that column is. */
  protected override transformValue(node: ValueNode, queryId?: QueryId): ValueNode {
    const [grandparent, parent] = this.nodeStack.slice(-3, -1)
    const isInWhen = parent && WhenNode.is(parent)
    if (
      isInWhen &&
      parent.condition === node &&
      grandparent &&
      CaseNode.is(grandparent) &&
      grandparent.value
    ) {
      return this.#bind(node, grandparent.value) as ValueNode
    }
    const choice = isInWhen && parent.result === node ? grandparent : parent
    const isChoice = choice && (FunctionNode.is(choice) || (CaseNode.is(choice) && choice.value !== node))
    const type = isChoice ? this.#scope.typeOf(choice) : undefined
    return type?.column ? ValueNode.create(standIn(type, node.value)) : super.transformValue(node, queryId)
  }

  protected override transformBinaryOperation(node: BinaryOperationNode, queryId?: QueryId) {
    const rewritten = super.transformBinaryOperation(node, queryId)
    const operator = operatorOf(node)
    const operands = [node.leftOperand, node.rightOperand]
    if (operator === '/' && operands.some((operand) => this.#scope.typeOf(operand)?.isDecimal)) {
      // SQLite would divide two whole numbers as integers.
      return { ...rewritten, leftOperand: RawNode.create(['', ' * 1.0'], [rewritten.leftOperand]) }
    }
    if (!COMPARISONS.includes(operator)) return rewritten
    const bindRight = (operand: OperationNode) => this.#bind(operand, node.leftOperand)
    const right = rewritten.rightOperand
    const items = LIST_OPERATORS.includes(operator) ? itemsOf(right) : undefined
    return {
      ...rewritten,
      leftOperand: this.#bind(rewritten.leftOperand, node.rightOperand),
      rightOperand: items ? ValueListNode.create(items.map(bindRight)) : bindRight(right),
    }
  }

  /** Returns an operand with its values bound for a comparison with `other`. */
  #bind(operand: OperationNode, other: OperationNode): OperationNode {
    // These are the two ends of a `between`.
    if (AndNode.is(operand))
      return AndNode.create(this.#bind(operand.left, other), this.#bind(operand.right, other))
    if (TupleNode.is(operand) && TupleNode.is(other)) {
      return TupleNode.create(operand.values.map((value, i) => this.#bind(value, other.values[i] ?? value)))
    }
    // Kysely takes any array for a list, though it may be the value of an array column.
    const given = PrimitiveValueListNode.is(operand) ? ValueNode.create(operand.values) : operand
    if (!ValueNode.is(given) || given.value === null) return operand
    const type = this.#scope.typeOf(other)
    if (!type?.bind) return operand
    // `is true` and `is false` are syntax.
    if (given.immediate && typeof given.value === 'boolean') return operand
    return ValueNode.create(type.bind(given.value))
  }

  protected override transformRaw(node: RawNode, queryId?: QueryId): RawNode {
    const rewritten = super.transformRaw(node, queryId)
    const before = asJsonHelper(node)
    const after = asJsonHelper(rewritten)
    if (!before || !after) return rewritten
    const fields = this.#scope.fieldsOfHelper(before)
    const values = after.fields.map(({ value }, i) => {
      const parts = fields[i]?.type?.jsonWrapper
      return parts ? RawNode.create(parts, Array(parts.length - 1).fill(value)) : value
    })
    return after.withValues(values)
  }
}

/** Returns what to bind for a value in a column's place. One of another type, as in `coalesce(due, 'never')`, stays. */
function standIn({ column, bind }: ValueType, value: unknown): unknown {
  if (column?.scalar.startsWith('json') && !column.array) {
    return ['string', 'boolean'].includes(typeof value) ? JSON.stringify(value) : value
  }
  try {
    return bind?.(value)
  } catch {
    return value
  }
}

function itemsOf(list: OperationNode): readonly OperationNode[] | undefined {
  if (PrimitiveValueListNode.is(list)) return list.values.map((value) => ValueNode.create(value))
  return ValueListNode.is(list) ? list.values : undefined
}
