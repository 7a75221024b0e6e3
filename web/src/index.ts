export type { Collection } from './api/collection.js'
export type { Count, CountResult } from './api/count.js'
export type { Database, DatabaseStatus, WriteTransaction } from './api/database.js'
export { type Editor, type ExpectOptions, uuid } from './api/edits.js'
export {
  type ElectricOptions,
  type ElectricSource,
  electric,
  type ShapeParams,
  snakeCase,
} from './api/electric.js'
export type { Live, OnceOptions, Result, WaitOptions, Watchable } from './api/live.js'
export { createDatabase, open } from './api/open.js'
export type { OpenOptions } from './api/open-options.js'
export type { Pin } from './api/pin.js'
export type { Query } from './api/query.js'
export type { Source, SourceContext, Subset, Transaction } from './api/source.js'
export type { SqlOptions } from './api/sql.js'
export { type SqlFragment, sql } from './api/sql-fragment.js'
export type { SqlValue } from './api/sql-values.js'
export type { StorageUsage } from './api/storage.js'
export type { UploadBody, UploadChange, UploadOp, UploadResult } from './api/upload-body.js'
export { type UploadToOptions, uploadTo } from './api/upload-to.js'
export { type WipeAllOptions, type WipeOptions, wipe } from './api/wipe.js'
export type { DeleteOptions, UpdateOptions, Write, WriteOptions } from './api/write.js'
export type { WriteEntry, Writes } from './api/writes.js'
export { type ErrorCode, TabstepError, WriteRejected } from './base/errors.js'
export type { AssetUrls } from './bridge/assets.js'
export type { CollectionStatus, SourceStatus } from './bridge/collection-host.js'
export type { FailingWrite, Upload, UploadBatch } from './bridge/uploader.js'
export { add, increment, merge, type RelativeChange, remove, type Update } from './schema/changes.js'
export { toTimestamp } from './schema/datetimes.js'
export { collection, type Declaration, type Schema } from './schema/declaration.js'
export { type Additions, extendCollection, extendSources } from './schema/extend.js'
export type { PartitionValue } from './schema/partitions.js'
export { arrayOf, enumOf, jsonb, nullable, type PreciseType } from './schema/precise-types.js'
export type {
  Include,
  IncludeOf,
  LinksOf,
  LinkTo,
  NestedRow,
  Nothing,
  RowOf,
  WhereOf,
} from './schema/relation-types.js'
export type { StandardSchema } from './schema/standard-schema.js'
export { isPending } from './schema/table.js'
export type {
  Columns,
  ColumnType,
  CountOptions,
  IncludeOptions,
  Json,
  Key,
  NewRow,
  OrderBy,
  Patch,
  QueryOptions,
  Row,
  RowInput,
  StoredKey,
  Txid,
  Where,
} from './schema/types.js'
