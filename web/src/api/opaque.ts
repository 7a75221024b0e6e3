/**
 * An object that the app is given, and whose state is private.
 *
 * Its `toStringTag` marks it as more than plain data, which has two effects. Vue does not wrap it in a
 * proxy, through which private fields cannot be reached. And tabstep refuses it as a column's value,
 * which JSON would turn into `{}`.
 */
export class Opaque {
  /** @internal */
  get [Symbol.toStringTag](): string {
    return 'tabstep object'
  }
}
