// This tab's subscriptions, each with its plan.

import type { CollectionSpec, Command } from '../../bridge/protocol.js'
import { OUTBOX } from '../../bridge/protocol.js'
import { type Advice, adviseOnLevel, adviseOnSql } from './advice.js'
import { badge, type Child, code, errorBox, h, muted, note, render, table } from './dom.js'
import { clip, countText, queryText } from './format.js'
import { type Level, levelsOf } from './levels.js'
import { type Pane, poll } from './pane.js'
import { EXPLAIN, explain, type PlanStep, type QueryCommand } from './plan.js'

/** What a subscription shows, from runtime/internal/live/inspect.go. */
type ResultSummary = [id: number, rows: number, complete: boolean, error: string]

function isAppSubscription(command: Command): command is QueryCommand {
  if (command.type === 'sql') return !command.sql.startsWith(EXPLAIN)
  if (command.type === 'subscribe') return command.collection !== OUTBOX
  return command.type === 'select' || command.type === 'nest'
}

/** Returns the table's rows for a subscription. A nested query has one for each level. */
function queryRows(
  specs: CollectionSpec[],
  subscription: QueryCommand,
  result: Child[],
  plan: PlanStep[] | undefined,
): Child[][][] {
  if (subscription.type === 'sql') {
    const text = subscription.sql.trim().replace(/\n\s+/g, '\n')
    const advice = adviseOnSql(specs, subscription.sql, plan ?? [])
    return [[[badge('SQL')], [code(clip(text, 2000))], result, planCell(plan, advice)]]
  }
  return levelsOf(subscription).map((level, i) => {
    const steps = plan?.filter((step) => step.level === i)
    const isTop = i === 0
    return [
      levelCell(level, { isCount: isTop && 'count' in subscription }),
      [code(queryText(level.query, level.search))],
      isTop ? result : [],
      planCell(steps, adviseOnLevel(specs, level, steps ?? [])),
    ]
  })
}

function levelCell({ collection, role, depth }: Level, { isCount }: { isCount: boolean }): Child[] {
  if (!role) return [h('strong', {}, collection), ' ', isCount && badge('count')]
  const indent = '\u2003'.repeat(depth - 1)
  return [muted(`${indent}└\u00a0`), collection, '\u00a0', badge(role)]
}

function sizeText(subscription: QueryCommand, rows: number): string {
  return 'count' in subscription ? 'A number ' : `${countText(rows, 'row')} `
}

function resultCell(subscription: QueryCommand, summary: ResultSummary | undefined): Child[] {
  if (!summary) return [badge('waiting', 'busy')]
  const [, rows, complete, error] = summary
  return [sizeText(subscription, rows), !complete && badge('incomplete', 'warn'), errorBox(error)]
}

function adviceBox({ cost, collection, index }: Advice) {
  const declaration = code(`[${index.map((column) => `'${column}'`).join(', ')}]`)
  return h('div', { class: 'advice' }, `${cost} Add `, declaration, ` to the indexes of ${collection}.`)
}

function planCell(plan: PlanStep[] | undefined, advice: Advice[]): Child[] {
  if (!plan) return [muted('…')]
  const steps = plan.map(({ depth, text }) => `${'  '.repeat(depth)}${text}`)
  return [code(steps.join('\n')), ...advice.map(adviceBox)]
}

export const queriesPane: Pane = (container, { db, session }, signal) => {
  const { runtime, collectionHosts, shownResults } = session
  const specs = Array.from(collectionHosts.values(), ({ declared }) => declared.spec)
  // A plan is asked for once. It is undefined until it comes, and empty if there is none.
  const plans = new WeakMap<QueryCommand, PlanStep[] | undefined>()
  const planOf = (subscription: QueryCommand) => {
    if (!plans.has(subscription)) {
      plans.set(subscription, undefined)
      // A statement that has no plan fails for the app too, and its result says why.
      explain(runtime, specs, subscription, signal)
        .catch(() => [])
        .then((plan) => plans.set(subscription, plan))
    }
    return plans.get(subscription)
  }

  poll(signal, async () => {
    // Until the database has opened, there may be no runtime to answer.
    const isOpening = db.status.state === 'opening'
    const survey = isOpening ? undefined : await runtime.call((id) => ({ type: 'survey', id }), signal)
    const summaries = (survey?.rows ?? []) as ResultSummary[]
    const resultOf = (subscription: QueryCommand) => {
      const shown = shownResults.get(subscription.id)?.()
      if (shown?.provisional) return [sizeText(subscription, shown.rows.length), badge('provisional', 'warn')]
      return resultCell(
        subscription,
        summaries.find(([id]) => id === subscription.id),
      )
    }
    const rows = runtime.activeCommands
      .filter(isAppSubscription)
      // The others are single reads, such as that of a result to be remembered.
      .filter(({ id }) => shownResults.has(id))
      .flatMap((subscription) => queryRows(specs, subscription, resultOf(subscription), planOf(subscription)))
    const headings = ['Of', 'Query', 'Result', 'Plan']
    render(
      container,
      rows.length > 0 ? table(headings, rows) : note('No query in this tab has a subscriber.'),
    )
  })
}
