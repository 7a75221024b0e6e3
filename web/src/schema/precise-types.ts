// Column types that say more than a Postgres name can: an enum's labels, or the shape of some JSON.

import { showValue, TabstepError } from '../base/errors.js'
import { isStandardSchema, type SchemaInput, type StandardSchema } from './standard-schema.js'
import type { ColumnType, Json, ScalarType } from './types.js'

/**
 * What `enumOf` and `jsonb` return. `Name` is written as a `ColumnType` is, with `enum` as one more scalar.
 * `Scalar` is the type of one value that is not null.
 */
export class PreciseType<Name extends string = string, Scalar = unknown> {
  /** It exists only for the compiler. */
  declare readonly inferred: { name: Name; scalar: Scalar }

  /** @internal */
  constructor(
    /** The type that values are stored as, such as `text[]?`. */
    readonly stored: ColumnType,
    /** An enum's labels, in their order. */
    readonly labels?: readonly string[],
    /** What the app's own JSON is checked with. */
    readonly schema?: StandardSchema,
  ) {}
}

/** Text that is one of these labels, and that sorts in their order. */
export function enumOf<const Labels extends readonly [string, ...string[]]>(
  ...labels: Labels
): PreciseType<'enum', Labels[number]> {
  if (labels.length === 0) throw invalid('enumOf() needs at least one label')
  labels.forEach((label, i) => {
    if (typeof label !== 'string' || /\p{Surrogate}/u.test(label)) {
      const cure = Array.isArray(label) ? '; spread it with ...' : ''
      throw invalid(`a label of enumOf() is a string, not ${showValue(label)}${cure}`)
    }
    if (labels.indexOf(label) < i) throw invalid(`enumOf() lists ${showValue(label)} twice`)
  })
  return new PreciseType('text', Object.freeze(labels))
}

/** Any JSON, as `'jsonb'` is. */
export function jsonb(): PreciseType<'jsonb', Json>
/** JSON of a type that only the compiler checks. */
export function jsonb<Shape>(): PreciseType<'jsonb', Shape>
/** JSON of the type that a Standard Schema, such as zod's, takes. The app's writes are checked with it. */
export function jsonb<Schema extends StandardSchema>(
  schema: Schema,
): PreciseType<'jsonb', SchemaInput<Schema>>
export function jsonb(...schemas: unknown[]): PreciseType<'jsonb'> {
  if (schemas.length === 0) return new PreciseType('jsonb')
  const [schema] = schemas
  if (!isStandardSchema(schema)) {
    throw invalid(`jsonb() takes a Standard Schema, such as one of zod or valibot, not ${showValue(schema)}`)
  }
  return new PreciseType('jsonb', undefined, schema)
}

type NullableName<Name extends string> = Name extends `${string}?` ? Name : `${Name}?`

/** The same type, in a column that may be null. */
export function nullable<Type extends ColumnType>(type: Type): NullableName<Type>
export function nullable<Name extends string, Scalar>(
  type: PreciseType<Name, Scalar>,
): PreciseType<NullableName<Name>, Scalar>
export function nullable(type: ColumnType | PreciseType): ColumnType | PreciseType {
  return storedName(type, 'nullable').endsWith('?') ? type : withSuffix(type, '?')
}

/** An array of a type. For a column that may be null, write `nullable(arrayOf(…))`. */
export function arrayOf<Type extends ScalarType>(type: Type): `${Type}[]`
export function arrayOf<Name extends 'enum' | 'jsonb', Scalar>(
  type: PreciseType<Name, Scalar>,
): PreciseType<`${Name}[]`, Scalar>
export function arrayOf(type: ColumnType | PreciseType): string | PreciseType {
  const name = storedName(type, 'arrayOf')
  if (name.endsWith('?')) throw invalid('arrayOf() cannot take a nullable type; write nullable(arrayOf(…))')
  if (name.endsWith('[]'))
    throw invalid('arrayOf() cannot take an array; one arrayOf() holds any number of dimensions')
  return withSuffix(type, '[]')
}

function storedName(type: unknown, caller: string): string {
  if (type instanceof PreciseType) return type.stored
  if (typeof type === 'string') return type
  throw invalid(`${caller}() takes a column type, such as 'text' or enumOf('a', 'b'), not ${showValue(type)}`)
}

function withSuffix(type: ColumnType | PreciseType, suffix: '?' | '[]'): ColumnType | PreciseType {
  if (typeof type === 'string') return (type + suffix) as ColumnType
  return new PreciseType((type.stored + suffix) as ColumnType, type.labels, type.schema)
}

function invalid(message: string): TabstepError {
  return new TabstepError('invalid-declaration', message)
}
