// An identity provider's keys and tokens, made with Node's crypto, so that the proxy's libraries are not their own judges.

import { generateKeyPairSync, sign } from 'node:crypto'
import { unsignedToken } from './settings.js'

const ISSUER = 'https://auth.example.com/'
const AUDIENCE = 'sync'
export const KEYS_PATH = '/.well-known/jwks.json'

/** The settings for a proxy that takes its keys from the server at this address. */
export const keySettings = (server: string) => ({
  JWT_SECRET: '',
  JWT_JWKS_URL: server + KEYS_PATH,
  JWT_ISSUER: ISSUER,
  JWT_AUDIENCE: AUDIENCE,
})

const GENERATORS = {
  RS256: () => generateKeyPairSync('rsa', { modulusLength: 2048 }),
  ES256: () => generateKeyPairSync('ec', { namedCurve: 'P-256' }),
  EdDSA: () => generateKeyPairSync('ed25519'),
}

export interface SigningKey {
  jwk: object
  bearer(sub: string): { authorization: string }
}

export function signingKey(alg: keyof typeof GENERATORS, kid: string): SigningKey {
  const { publicKey, privateKey } = GENERATORS[alg]()
  return {
    jwk: { ...publicKey.export({ format: 'jwk' }), kid, alg, use: 'sig' },
    bearer(sub) {
      const text = unsignedToken({ alg, kid }, { sub, iss: ISSUER, aud: AUDIENCE })
      const digest = alg === 'EdDSA' ? null : 'sha256'
      const signature = sign(digest, Buffer.from(text), { key: privateKey, dsaEncoding: 'ieee-p1363' })
      return { authorization: `Bearer ${text}.${signature.toString('base64url')}` }
    },
  }
}

export const keySet = (...keys: SigningKey[]) => JSON.stringify({ keys: keys.map(({ jwk }) => jwk) })
