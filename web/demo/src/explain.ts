// Errors in the user's words. An error's own message is for developers, and the inspector shows it.

import { type ErrorCode, TabstepError, WriteRejected } from 'tabstep'
import { ServerUnreachable } from './dev-server.js'

const UNREACHABLE = 'The server could not be reached.'
const DATA_LOST =
  'Your copy of the issues was lost, and is being fetched again. Changes that had not been sent may be gone.'

const EXPLANATIONS: Partial<Record<ErrorCode, string>> = {
  'asset-failed': 'A part of the app could not be loaded. Check your connection.',
  'bad-response': 'The answer did not come from the server. You may have to sign in to this network.',
  closed: 'The app has stopped.',
  'duplicate-key': 'That has been saved already.',
  'leader-stalled': 'Another tab of this app is not responding. Switch to it, or close it.',
  'missing-row':
    'That issue is not here. It was deleted, or its own write was rejected and must be tried again first.',
  network: UNREACHABLE,
  outdated: 'Another tab has a different version of the app.',
  'schema-mismatch': 'This version of the app does not fit the server.',
  'server-error': 'The server is having trouble. The app keeps trying.',
  'shape-refused': 'The server refused to send the issues.',
  'storage-damaged': DATA_LOST,
  'storage-failed': 'The browser could not save to this device.',
  'storage-full': 'This device is out of space. Free some, and try again.',
  'storage-unavailable':
    'This browser does not let the app keep data. Try a newer one, or a window that is not private.',
  'store-lost': DATA_LOST,
  'too-large': 'That is more than the app can handle at once.',
  'too-slow': 'That took too long. Try a narrower search.',
  unauthorized: 'The server does not allow you to see this.',
  'upload-failed': 'The server has not taken this yet. It will be sent again.',
  wiped: "The app's data has been removed from this device.",
}

export function explain(error: unknown): string {
  if (error instanceof WriteRejected) return error.reason
  if (error instanceof ServerUnreachable) return UNREACHABLE
  const known = error instanceof TabstepError ? EXPLANATIONS[error.code] : undefined
  return known ?? 'Something went wrong.'
}
