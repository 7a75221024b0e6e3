// Leaves in the outbox what the demo wrote when it chose numbers and times itself, and set whole lists of labels.

/// <reference types="vite/client" />

import { open, uuid, WriteRejected } from 'tabstep'
import { schema } from '../../../demo/src/schema.js'

const db = await open({
  name: 'tracker',
  collections: {
    ...schema,
    issues: { ...schema.issues, serverSet: [] },
    comments: { ...schema.comments, serverSet: [] },
  },
  async upload({ ops }) {
    if (ops[0]?.values.title === 'Rejected earlier') throw new WriteRejected('Not today.')
    throw new Error('offline')
  },
})

async function file(title: string, number: number) {
  const issue = { id: uuid(), number }
  const fields = { title, description: '', priority: 0, team: 'web', assignee: null, labels: [] }
  const meta = { kind: 'file', issue, fields }
  const write = await db.collections.issues.insert({ ...fields, ...issue, author_id: 1 }, { meta })
  return { issue, write }
}

const rejected = await file('Rejected earlier', 2001)
await rejected.write.accepted.catch(() => {})

const { issue } = await file('Filed earlier', 2001)
const fields = { labels: ['bug', 'docs'] }
await db.collections.issues.update(issue.id, fields, { meta: { kind: 'edit', issue, fields } })
const comment = { id: uuid(), body: 'Said earlier' }
await db.collections.comments.insert(
  { ...comment, issue_id: issue.id, author_id: 1 },
  { meta: { kind: 'comment', issue, ...comment } },
)
document.body.textContent = 'Written'
