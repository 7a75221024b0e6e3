/**
 * An object that the app is given, and whose state is private.
 *
 * Its tag says that it is no plain data. Vue then leaves it out of a proxy, through which private
 * fields cannot be reached, and tabstep refuses it as a value, which JSON would turn into `{}`.
 */
export class Opaque {
  /** @internal */
  get [Symbol.toStringTag](): string {
    return 'tabstep object'
  }
}
