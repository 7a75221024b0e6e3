export type { Collection } from './collection.js'
export type { Database, DatabaseStatus } from './database.js'
export { collection, type Declaration, type Schema } from './declaration.js'
export { type ElectricOptions, type ElectricSource, electric, snakeCase } from './electric.js'
export { type ErrorCode, TabstepError } from './errors.js'
export { type OpenOptions, open } from './open.js'
export type { Query, Result, WaitOptions } from './query.js'
export type { CollectionStatus } from './session.js'
export type { Source, SourceContext, Subset, Transaction } from './source.js'
export type {
  Columns,
  ColumnType,
  Json,
  Key,
  OrderBy,
  QueryOptions,
  Row,
  RowInput,
  Txid,
  Where,
} from './types.js'
