// A SAMPLE in the place of an identity provider. The proxy checks these tokens with the same secret.

import { createHmac, timingSafeEqual } from 'node:crypto'

const LIFETIME_SECONDS = 24 * 60 * 60

/** @param {object} value */
const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url')

/** @type {(secret: string, text: string) => string} */
const sign = (secret, text) => createHmac('sha256', secret).update(text).digest('base64url')

/** @type {(secret: string, user: string) => string} Returns a JWT. */
export function issueToken(secret, user) {
  const exp = Math.floor(Date.now() / 1000) + LIFETIME_SECONDS
  const text = `${encode({ alg: 'HS256', typ: 'JWT' })}.${encode({ sub: user, exp })}`
  return `${text}.${sign(secret, text)}`
}

/** @type {(secret: string, authorization?: string | null) => string | undefined} Returns a valid token's user. */
export function userOf(secret, authorization) {
  const [header, claims = '', signature = ''] = (authorization ?? '').replace(/^Bearer /, '').split('.')
  const given = Buffer.from(signature)
  const expected = Buffer.from(sign(secret, `${header}.${claims}`))
  if (given.length !== expected.length || !timingSafeEqual(given, expected)) return undefined
  const { sub, exp } = JSON.parse(Buffer.from(claims, 'base64url').toString())
  return exp > Date.now() / 1000 ? sub : undefined
}
