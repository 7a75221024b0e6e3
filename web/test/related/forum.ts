// A schema with every kind of relation, with random questions about it and random changes of it. Each question is
// written both as options and as Postgres's SQL. All columns are small numbers, so that ties and matches are common.

import type { Dice } from '../fixture/dice.js'

interface Relation {
  one?: string
  many?: string
  on: Record<string, string>
  through?: string
  to?: Record<string, string>
}

interface Table {
  key: string[]
  /** Each column's values are below its number. One whose name ends in `_id` and is not of the key may be null. */
  sizes: Record<string, number>
  rows: number
  relations: Record<string, Relation>
}

export const FORUM: Record<string, Table> = {
  posts: {
    key: ['id'],
    sizes: { id: 120, team: 3, author_id: 12, parent_id: 30, score: 8 },
    rows: 150,
    relations: {
      author: { one: 'people', on: { team: 'team', author_id: 'id' } },
      parent: { one: 'posts', on: { parent_id: 'id' } },
      replies: { many: 'posts', on: { id: 'parent_id' } },
      links: { many: 'post_tags', on: { id: 'post_id' } },
      tags: { many: 'tags', through: 'post_tags', on: { id: 'post_id' }, to: { tag_id: 'id' } },
    },
  },
  people: {
    key: ['team', 'id'],
    sizes: { team: 3, id: 12, karma: 5 },
    rows: 50,
    relations: { posts: { many: 'posts', on: { team: 'team', id: 'author_id' } } },
  },
  tags: {
    key: ['id'],
    sizes: { id: 25, weight: 6 },
    rows: 40,
    relations: {
      posts: { many: 'posts', through: 'post_tags', on: { id: 'tag_id' }, to: { post_id: 'id' } },
    },
  },
  post_tags: {
    key: ['post_id', 'tag_id'],
    sizes: { post_id: 120, tag_id: 25 },
    rows: 200,
    relations: { tag: { one: 'tags', on: { tag_id: 'id' } } },
  },
}

const tableNamed = (name: string) => FORUM[name] as Table
const columnsOf = (name: string) => Object.keys(tableNamed(name).sizes)
const isNullable = (name: string, column: string) =>
  column.endsWith('_id') && !tableNamed(name).key.includes(column)

export function declarationOf(name: string) {
  const { key, relations } = tableNamed(name)
  const types = columnsOf(name).map((column) => [column, isNullable(name, column) ? 'int4?' : 'int4'])
  return { key, columns: Object.fromEntries(types), relations }
}

function randomValue(dice: Dice, name: string, column: string): number | null {
  return isNullable(name, column) && !dice.below(5)
    ? null
    : dice.below(tableNamed(name).sizes[column] as number)
}

function insert(dice: Dice, name: string, count: number): string {
  const row = () => `(${columnsOf(name).map((column) => `${randomValue(dice, name, column)}`)})`
  return `INSERT INTO ${name} VALUES ${Array.from({ length: count }, row)} ON CONFLICT DO NOTHING`
}

export function createForum(dice: Dice): string {
  const statements = Object.entries(FORUM).flatMap(([name, { key, rows }]) => {
    const columns = columnsOf(name).map(
      (column) => `${column} int4 ${isNullable(name, column) ? '' : 'NOT NULL'}`,
    )
    return [
      `DROP TABLE IF EXISTS ${name}`,
      `CREATE TABLE ${name} (${columns}, PRIMARY KEY (${key}))`,
      insert(dice, name, rows),
    ]
  })
  return statements.join(';')
}

/** Some transactions linger, so that ids commit out of order. */
export function forumTransaction(dice: Dice): string {
  const statement = () => {
    const name = dice.pick(Object.keys(FORUM))
    const assign = (column: string) => `${column} = ${randomValue(dice, name, column)}`
    const isRow = tableNamed(name).key.map(assign).join(' AND ')
    const update = `UPDATE ${name} SET ${assign(dice.pick(columnsOf(name)))} WHERE ${isRow}`
    const remove = `DELETE FROM ${name} WHERE ctid = (SELECT ctid FROM ${name} ORDER BY md5(ctid::text || '${dice.below(1000)}') LIMIT 1)`
    return dice.pick([insert(dice, name, 3), remove, update, update])
  }
  const statements = Array.from({ length: dice.pick([1, 2, 6]) }, statement)
  return [...statements, `SELECT pg_sleep(${dice.pick([0, 0.02, 0.1, 0.2])})`].join(';')
}

export interface Question {
  collection: string
  options: object
  /** It selects the whole answer as one JSON value. */
  sql: string
}

export function forumQuestion(dice: Dice): Question {
  const collection = dice.pick(['posts', 'posts', 'posts', 'people', 'tags'])
  const { options, sql } = new Asker(dice).list(collection, () => 'true', 0)
  return { collection, options, sql: `SELECT ${sql} AS answer` }
}

/** Writes the condition that ties a row of this alias to its parent. */
type Tie = (alias: string) => string

/** A part of a question. */
interface Part<Options> {
  options: Options
  sql: string
}

const MAX_DEPTH = 2

class Asker {
  #aliases = 0

  constructor(readonly dice: Dice) {}

  #newAlias(): string {
    return `t${this.#aliases++}`
  }

  #tie({ on, through, to = {} }: Relation, parent: string): Tie {
    const join = (pairs: Record<string, string>, from: string, target: string) =>
      Object.entries(pairs)
        .map(([ours, theirs]) => `${from}.${ours} = ${target}.${theirs}`)
        .join(' AND ')
    if (!through) return (alias) => join(on, parent, alias)
    const link = this.#newAlias()
    return (alias) =>
      `EXISTS (SELECT FROM ${through} ${link} WHERE ${join(on, parent, link)} AND ${join(to, link, alias)})`
  }

  /** The rows of a collection that are tied to a parent and pass a filter, as SQL from its `FROM` on. */
  #matches(name: string, tie: Tie, depth: number) {
    const alias = this.#newAlias()
    const { options: where, sql } = this.dice.below(2)
      ? this.#filter(name, alias, depth)
      : { options: {}, sql: 'true' }
    return { alias, where, from: `FROM ${name} ${alias} WHERE ${tie(alias)} AND ${sql}` }
  }

  #filter(name: string, alias: string, depth: number): Part<object> {
    const { dice } = this
    const kind = depth > MAX_DEPTH ? 'column' : dice.pick(['column', 'column', 'some', 'none', 'AND', 'OR'])
    if (kind === 'AND' || kind === 'OR') {
      const parts = [this.#filter(name, alias, depth + 1), this.#filter(name, alias, depth + 1)]
      return {
        options: { [kind]: parts.map(({ options }) => options) },
        sql: `(${parts.map(({ sql }) => sql).join(` ${kind} `)})`,
      }
    }
    if (kind === 'column') {
      const column = dice.pick(columnsOf(name))
      const [op, sign] = dice.pick([
        ['gte', '>='],
        ['lte', '<='],
        ['ne', '<>'],
      ] as const)
      const value = randomValue(dice, name, column) ?? 1
      return { options: { [column]: { [op]: value } }, sql: `${alias}.${column} ${sign} ${value}` }
    }
    const [relationName, relation] = dice.pick(Object.entries(tableNamed(name).relations))
    const { where, from } = this.#matches(
      `${relation.one ?? relation.many}`,
      this.#tie(relation, alias),
      depth + 1,
    )
    return {
      options: { [relationName]: { [kind]: where } },
      sql: `${kind === 'none' ? 'NOT ' : ''}EXISTS (SELECT ${from})`,
    }
  }

  /** The SQL gives a JSON array. */
  list(name: string, tie: Tie, depth: number): Part<Record<string, unknown>> {
    const { dice } = this
    const { alias, where, from } = this.#matches(name, tie, depth)
    const { key, relations } = tableNamed(name)
    const sorted = dice.pick(columnsOf(name))
    const direction = dice.pick(['asc', 'desc'])
    const limit = depth === 0 ? dice.pick([5, 20, 40]) : dice.pick([1, 3, undefined])
    const wanted = Object.entries(relations).filter(
      (_, i) => depth < MAX_DEPTH && (dice.below(3) === 0 || (depth === 0 && i === 0)),
    )
    const included = wanted.map(([relationName, relation]) => ({
      relationName,
      ...this.#include(relation, alias, depth + 1),
    }))

    const fields = [
      ...columnsOf(name).map((column) => `'${column}', ${alias}.${column}`),
      ...included.map(({ relationName, sql }) => `'${relationName}', ${sql}`),
    ]
    const order = [`${alias}.${sorted} ${direction}`, ...key.map((column) => `${alias}.${column}`)]
    const include = Object.fromEntries(included.map(({ relationName, options }) => [relationName, options]))
    return {
      options: { where, orderBy: { [sorted]: direction }, limit, include },
      sql: `to_jsonb(ARRAY(SELECT jsonb_build_object(${fields}) ${from} ORDER BY ${order} LIMIT ${limit ?? 'ALL'}))`,
    }
  }

  #include(relation: Relation, parent: string, depth: number): Part<object> {
    const [name, tie] = [`${relation.one ?? relation.many}`, this.#tie(relation, parent)]
    if (relation.many && this.dice.below(4) === 0) {
      const { where, from } = this.#matches(name, tie, depth)
      return { options: { count: true, where }, sql: `(SELECT count(*) ${from})` }
    }
    const list = this.list(name, tie, depth)
    if (relation.many) return list
    const { limit, ...options } = list.options
    return { options, sql: `${list.sql} -> 0` }
  }
}
