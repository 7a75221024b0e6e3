// This tab's subscriptions, each with its plan.

import type { CollectionSpec, Command } from '../../bridge/protocol.js'
import { OUTBOX } from '../../bridge/protocol.js'
import { type Advice, advise } from './advice.js'
import { badge, type Child, code, errorBox, h, muted, note, render, table } from './dom.js'
import { clip, countText, queryText } from './format.js'
import { type Pane, poll } from './pane.js'
import { EXPLAIN, explain, type PlanStep, type QueryCommand } from './plan.js'

/** What a subscription shows, from runtime/internal/live/inspect.go. */
type ResultSummary = [id: number, rows: number, complete: boolean, error: string]

function isAppSubscription(command: Command): command is QueryCommand {
  if (command.type === 'sql') return !command.sql.startsWith(EXPLAIN)
  if (command.type === 'subscribe') return command.collection !== OUTBOX
  return command.type === 'select'
}

function queryCells(subscription: QueryCommand): Child[][] {
  if (subscription.type === 'sql') {
    const text = subscription.sql.trim().replace(/\n\s+/g, '\n')
    return [[badge('SQL')], [code(clip(text, 2000))]]
  }
  const { search = '', count = false } = subscription.type === 'select' ? subscription : {}
  const name = h('strong', {}, subscription.collection)
  return [[name, ' ', count && badge('count')], [code(queryText(subscription.query, search))]]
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

function planCell(
  specs: CollectionSpec[],
  subscription: QueryCommand,
  plan: PlanStep[] | undefined,
): Child[] {
  if (!plan) return [muted('…')]
  const steps = plan.map(({ depth, text }) => `${'  '.repeat(depth)}${text}`)
  return [code(steps.join('\n')), ...advise(specs, subscription, plan).map(adviceBox)]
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
      .map((subscription) => [
        ...queryCells(subscription),
        resultOf(subscription),
        planCell(specs, subscription, planOf(subscription)),
      ])
    const headings = ['Of', 'Query', 'Result', 'Plan']
    render(
      container,
      rows.length > 0 ? table(headings, rows) : note('No query in this tab has a subscriber.'),
    )
  })
}
