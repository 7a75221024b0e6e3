// tabstep/server: applies uploads to Postgres, each of them once. See docs/guide/receiving-writes.md.
// Nothing in this folder imports the browser's code, `pg` or a module of Node, so it runs wherever `Request` does.

export { createUploadHandler } from './handler.js'
export { type NodeRequest, type NodeResponse, toNodeListener } from './node.js'
export type { Change, Op, Row } from './op.js'
export type { Action, ActionCall, Table, UploadOptions } from './options.js'
export type { Client, Pool } from './postgres.js'
export { Refusal } from './refusal.js'
export type { AssignedKey } from './temporary-keys.js'
