import { createHmac, randomUUID } from 'node:crypto'

export const SECRET = 'the secret of Electric/+'
const JWT_SECRET = 'a key that signs only the tokens of tests'

export const SETTINGS = {
  ELECTRIC_SECRET: SECRET,
  JWT_SECRET,
  SHAPES: JSON.stringify({
    notes: {
      table: 'notes',
      // The OR would let a subset's filter apply to one side only, were it the root of the filter.
      where: 'owner = $1 OR shared = true',
      claims: ['sub'],
      columns: ['id', 'owner', 'shared'],
    },
  }),
}

/** The part of a token that is signed. */
export function unsignedToken(header: object, claims: object): string {
  const encode = (part: object) => Buffer.from(JSON.stringify(part)).toString('base64url')
  // No two tokens are equal, so one test's responses in the browser's cache do not reach the next.
  const usual = { exp: Math.floor(Date.now() / 1000) + 3600, jti: randomUUID() }
  return `${encode({ typ: 'JWT', ...header })}.${encode({ ...usual, ...claims })}`
}

/** Signs a token by hand, so that the proxy's library is not its own judge. */
export function token(claims: object, key = JWT_SECRET): string {
  const text = unsignedToken({ alg: 'HS256' }, claims)
  return `${text}.${createHmac('sha256', key).update(text).digest('base64url')}`
}

export const bearer = (claims: object, key?: string) => ({ authorization: `Bearer ${token(claims, key)}` })
