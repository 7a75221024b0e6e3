import type { Client } from 'pg'
import { connect } from '../../fixture/postgres.js'
import { ALL, CREATE } from './columns.js'
import { type Question, toSql } from './questions.js'

/** Postgres's answers. They are decoded by looking their text up, so no parser of ours is trusted. */
export class Judge {
  private constructor(
    readonly client: Client,
    /** For each column, what each of its texts stands for. */
    private readonly values: Map<string, Map<string | null | undefined, unknown>>,
  ) {}

  /** Creates the table, empty. */
  static async create(url: string): Promise<Judge> {
    const judge = new Judge(await connect(url), new Map())
    await judge.client.query(CREATE)
    for (const { name, samples } of ALL) {
      const { rows } = await judge.client.query(`SELECT ${samples.map(({ sql }, i) => `${sql} AS "${i}"`)}`)
      judge.values.set(name, new Map(samples.map(({ value }, i) => [rows[0]?.[i], value])).set(null, null))
    }
    return judge
  }

  async answer(question: Question): Promise<Record<string, unknown>[]> {
    const { rows } = await this.client.query(toSql(question))
    return rows.map((row) => Object.fromEntries(ALL.map(({ name }) => [name, this.#decode(name, row[name])])))
  }

  #decode(column: string, text: string | null | undefined): unknown {
    const value = this.values.get(column)?.get(text)
    if (value === undefined) throw new Error(`Postgres gave ${text} for ${column}, which is no sample`)
    return value
  }
}
