// As much of https://standardschema.dev as tabstep uses.

/** A schema of zod, valibot, ArkType or any other library that follows the standard. */
export interface StandardSchema {
  readonly '~standard': {
    readonly validate: (value: unknown) => Verdict | Promise<Verdict>
    readonly types?: { readonly input: unknown } | undefined
  }
}

interface Verdict {
  readonly issues?: readonly Issue[] | undefined
}

export interface Issue {
  readonly message: string
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined
}

/** The values that a schema takes. */
export type SchemaInput<Schema extends StandardSchema> = NonNullable<Schema['~standard']['types']>['input']

export function isStandardSchema(value: unknown): value is StandardSchema {
  return typeof (value as Partial<StandardSchema> | undefined)?.['~standard']?.validate === 'function'
}

/** Returns the names and indexes that lead to the part of a value that an issue is about. */
export function pathOf({ path = [] }: Issue): string[] {
  return Array.from(path, (step) => String(typeof step === 'object' ? step.key : step))
}
